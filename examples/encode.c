/* Writes a moving gradient as Motion JPEG:
 *
 *   cc encode.c $(pkg-config --cflags --libs mjpegd) -o encode && ./encode > gradient.mjpeg
 */
#include <mjpegd.h>
#include <stdio.h>
#include <string.h>

enum { WIDTH = 320, HEIGHT = 240, LUMA = WIDTH * HEIGHT, CHROMA = LUMA / 4, FRAMES = 25 };

static unsigned char picture[LUMA + 2 * CHROMA];

static void draw(int frame) {
  for (int i = 0; i < LUMA; ++i) picture[i] = (unsigned char)(i % WIDTH + 4 * frame);
  memset(picture + LUMA, 96, CHROMA);
  memset(picture + LUMA + CHROMA, 160, CHROMA);
}

static int fail(mjpegd_encoder* encoder, const char* reason) {
  fprintf(stderr, "%s\n", reason);
  mjpegd_destroy(encoder);
  return 1;
}

int main(void) {
  const mjpegd_plane planes[] = {
      {.data = picture, .size = LUMA, .stride = WIDTH},
      {.data = picture + LUMA, .size = CHROMA, .stride = WIDTH / 2},
      {.data = picture + LUMA + CHROMA, .size = CHROMA, .stride = WIDTH / 2},
  };
  mjpegd_encoder* encoder = mjpegd_create("size=320x240 format=i420 range=full quality=90");
  if (encoder == NULL) return fail(encoder, mjpegd_last_error());

  for (int frame = 0; frame < FRAMES; ++frame) {
    const unsigned char* bytes;
    size_t size;
    draw(frame);
    if (mjpegd_encode(encoder, planes, 3, &bytes, &size) != 0)
      return fail(encoder, mjpegd_last_error());
    if (fwrite(bytes, 1, size, stdout) != size) return fail(encoder, "can't write the output");
  }
  mjpegd_destroy(encoder);
  return 0;
}
