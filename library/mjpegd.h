/* libmjpegd: raw pictures in, encoded pictures out. */
#ifndef MJPEGD_H
#define MJPEGD_H

#include <stddef.h> /* NOLINT(modernize-deprecated-headers) */

#ifdef __cplusplus
extern "C" {
#endif

/* One thread at a time may use an encoder. Different encoders share nothing.
 * With threads=1 that thread does the work, and needs a stack of 128 KB. */
typedef struct mjpegd_encoder mjpegd_encoder;

typedef struct mjpegd_plane {
  const void* data; /* The top row. */
  size_t size;      /* How many bytes may be read from there, padding included. */
  size_t stride;    /* Bytes from one row to the next; 0 if rows have no padding. */
} mjpegd_plane;

/* `keys` are words such as "size=1280x720 format=nv12 quality=90"; only size is required.
 * Returns NULL on failure. */
mjpegd_encoder* mjpegd_create(const char* keys);

/* Encodes one picture, whose planes stand in the order of its format, and waits for it.
 * The encoder owns `*bytes`, which last until it next encodes or is destroyed.
 * Returns 0, or a negative number on failure; the encoder can be used again either way. */
int mjpegd_encode(mjpegd_encoder* encoder, const mjpegd_plane* planes, size_t plane_count,
                  const unsigned char** bytes, size_t* size);

typedef struct mjpegd_picture {
  int width; /* After cropping, scaling and turning. */
  int height;
  int aspect_numerator; /* A pixel's width over its height. */
  int aspect_denominator;
} mjpegd_picture;

/* Describes what mjpegd_encode last gave. Returns 0, or a negative number if that was nothing. */
int mjpegd_last_picture(const mjpegd_encoder* encoder, mjpegd_picture* picture);

/* NULL is ignored. */
void mjpegd_destroy(mjpegd_encoder* encoder);

typedef struct mjpegd_plane_shape {
  size_t rows;
  size_t row_bytes;    /* Without padding. */
  size_t sample_bytes; /* 1 or 2. */
} mjpegd_plane_shape;

enum { MJPEGD_MAX_PLANES = 3 };

/* Describes the planes that an encoder with these keys takes, without making one.
 * Returns their number, or a negative number on failure. */
int mjpegd_plane_shapes(const char* keys, mjpegd_plane_shape shapes[MJPEGD_MAX_PLANES]);

/* The cause and the cure of this thread's latest failure, until its next. Never NULL. */
const char* mjpegd_last_error(void);

#ifdef __cplusplus
}
#endif

#endif
