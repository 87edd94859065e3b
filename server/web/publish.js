// Commands to copy, which publish to this server.

import {snippet} from './snippet.js';

const AS_Y4M = '-pix_fmt yuv420p -f yuv4mpegpipe -send_expect_100 1';
const AS_JPEGS = '-c:v copy -f mjpeg -send_expect_100 1';

/** Titles, commands, and the streams that they publish to. */
const RECIPES = [
  ['A test picture', `ffmpeg -re -f lavfi -i testsrc2=size=1280x720 ${AS_Y4M}`, 'test'],
  ['A video file', `ffmpeg -re -stream_loop -1 -i video.mp4 ${AS_Y4M}`, 'video'],
  ['A camera on Linux', `ffmpeg -f v4l2 -i /dev/video0 ${AS_Y4M}`, 'cam'],
  ['A camera\'s own JPEGs', `ffmpeg -f v4l2 -input_format mjpeg -i /dev/video0 ${AS_JPEGS}`, 'cam'],
  ['A JPEG, or a file of many', 'curl -T photo.jpg', 'photo'],
  ['Raw frames', 'curl -T frames.yuv', 'raw?size=1280x720&format=nv12'],
];

/** @param {HTMLElement} list */
export function addRecipes(list) {
  for (const [title, command, target] of RECIPES) {
    const url = new URL(`streams/${target}`, location.href).href.replace(/'/g, '%27');
    list.append(snippet(title, `${command} '${url}'`));
  }
}
