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

/* NULL is ignored. */
void mjpegd_destroy(mjpegd_encoder* encoder);

/* The cause and the cure of this thread's latest failure, until its next. Never NULL. */
const char* mjpegd_last_error(void);

#ifdef __cplusplus
}
#endif

#endif
