const REFRESH_MS = 1000;
const TIMEOUT_MS = 5000;
// A browser opens six connections to a host, so further streams are shown as snapshots.
const MOST_VIDEOS = 4;

const cards = new Map();
const byId = (id) => document.getElementById(id);
const pathOf = (stream) => `streams/${encodeURIComponent(stream.name)}`;

function addCard(stream) {
  const card = byId('card').content.firstElementChild.cloneNode(true);
  const path = pathOf(stream);
  card.querySelector('.name').textContent = stream.name;
  card.querySelector('img').alt = `The stream ${stream.name}`;
  card.querySelector('img').onerror = (event) => event.target.removeAttribute('src');
  card.querySelector('.picture').href = `${path}/stream.mjpg`;
  card.querySelector('.video').href = `${path}/stream.mjpg`;
  card.querySelector('.snapshot').href = `${path}/snapshot.jpg`;
  card.querySelector('.status').href = path;
  byId('streams').append(card);
  cards.set(stream.name, card);
  return card;
}

function removeCard(name) {
  // An image that has left the page would keep its connection.
  cards.get(name).querySelector('img').removeAttribute('src');
  cards.get(name).remove();
  cards.delete(name);
}

function describeFormat({input, output, guessed}) {
  if (!input) return 'No frame yet';
  const mark = (key) => guessed.includes(key) ? ' (guessed)' : '';
  return [
    input.size.replace('x', '×'),
    input.format,
    `${input.range} range${mark('range')}`,
    `BT.${input.matrix}${mark('matrix')}`,
    output.bitrate ? `${output.bitrate / 1e6} Mbit/s` : `quality ${output.quality}`,
  ].join(' · ');
}

function showPicture(image, stream, asVideo) {
  const source = asVideo ? `${pathOf(stream)}/stream.mjpg` :
                           `${pathOf(stream)}/snapshot.jpg?${stream.frames_in}`;
  const loadingSnapshot = image.src.includes('snapshot.jpg') && !image.complete;
  if (stream.input && image.getAttribute('src') !== source && !loadingSnapshot) image.src = source;
}

function showStream(stream, asVideo) {
  const card = cards.get(stream.name) || addCard(stream);
  const texts = {
    state: stream.live ? 'live' : 'no signal',
    format: describeFormat(stream),
    error: stream.error || '',
    rate: stream.fps_in.toFixed(1),
    bitrate: (stream.bitrate_out / 1e6).toFixed(1),
    delay: stream.delay_ms.toFixed(1),
    viewers: stream.viewers,
    dropped: stream.frames_dropped,
  };
  for (const [name, text] of Object.entries(texts)) {
    card.querySelector(`.${name}`).textContent = text;
  }
  card.classList.toggle('live', stream.live);
  showPicture(card.querySelector('img'), stream, asVideo);
}

function show(backend, streams) {
  byId('backend').textContent = backend;
  byId('publish-title').textContent = streams.length ? 'Publish another' : 'No streams yet';
  for (const name of [...cards.keys()]) {
    if (!streams.some((stream) => stream.name === name)) removeCard(name);
  }
  const videos = streams.filter((stream) => stream.live).slice(0, MOST_VIDEOS);
  for (const stream of streams) showStream(stream, videos.includes(stream));
}

async function refresh() {
  const answer = await fetch('streams', {signal: AbortSignal.timeout(TIMEOUT_MS)})
                     .then((response) => response.json())
                     .catch(() => null);
  const reachable = Boolean(answer && answer.streams);
  document.body.classList.toggle('offline', !reachable);
  if (reachable) {
    show(`Encoding on ${answer.backend}`, answer.streams);
  } else {
    show('The server does not answer', []);
  }
  setTimeout(refresh, REFRESH_MS);
}

byId('publish-command').textContent = 'ffmpeg -re -i video.mp4 -pix_fmt yuv420p -f yuv4mpegpipe ' +
    `-send_expect_100 1 ${new URL('streams/cam', location.href)}`;
refresh();
