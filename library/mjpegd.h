/* libmjpegd: an encoder, a JPEG decoder, and a client for publishing to a daemon. */
#ifndef MJPEGD_H
#define MJPEGD_H

#include <stddef.h> /* NOLINT(modernize-deprecated-headers) */
#include <stdint.h> /* NOLINT(modernize-deprecated-headers) */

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

/* Gives the next pictures another size, as if the key size had it. The encoder keeps its threads
 * and its memory, and forgets earlier pictures if the size differs.
 * Returns 0, or a negative number on failure, which changes nothing. */
int mjpegd_resize(mjpegd_encoder* encoder, int width, int height);

/* Copies EXIF and an ICC profile for the headers of the next JPEGs. A size of 0 leaves one out.
 * Returns 0, or a negative number on failure, which changes nothing. */
int mjpegd_set_metadata(mjpegd_encoder* encoder, const void* exif, size_t exif_size,
                        const void* icc_profile, size_t icc_profile_size);

/* The bytes of the buffers that the encoder keeps between pictures. NULL has 0. */
size_t mjpegd_memory_held(const mjpegd_encoder* encoder);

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

/* It decodes baseline JPEG in grey or YCbCr. One thread at a time may use a decoder. */
typedef struct mjpegd_decoder mjpegd_decoder;

typedef struct mjpegd_jpeg {
  int width; /* After shrinking. */
  int height;
  int plane_count;  /* It is 1 for grey, and else 3. */
  int chroma_width; /* The size of the second and the third plane. */
  int chroma_height;
  int aspect_numerator; /* A pixel's width over its height. */
  int aspect_denominator;
} mjpegd_jpeg;

typedef struct mjpegd_output {
  void* data;    /* The top row. */
  size_t size;   /* How many bytes may be written from there. */
  size_t stride; /* Bytes from one row to the next; 0 if rows have no padding. */
} mjpegd_output;

/* Up to `threads` threads share each picture, the caller's among them. Returns NULL on failure. */
mjpegd_decoder* mjpegd_decoder_create(int threads);

/* Reads a JPEG's header, and describes its picture with the sides divided by `shrink`, which is 1,
 * 2, 4 or 8. `bytes` must stay as they are until it has been decoded.
 * Returns 0, or a negative number if the JPEG is damaged or of another kind. */
int mjpegd_decoder_open(mjpegd_decoder* decoder, const void* bytes, size_t size, int shrink,
                        mjpegd_jpeg* jpeg);

/* Decodes the JPEG that was opened last. `format` is rgb24, bgr24, rgba, bgra or gray, which take
 * one output; or planes, which takes one for each plane.
 * Returns 0, or a negative number on failure; the decoder can be used again either way. */
int mjpegd_decode(mjpegd_decoder* decoder, const char* format, const mjpegd_output* outputs,
                  size_t output_count);

/* NULL is ignored. */
void mjpegd_decoder_destroy(mjpegd_decoder* decoder);

typedef enum mjpegd_client_state {
  MJPEGD_CLIENT_GREETING, /* Send the hello, and wait for the daemon's answer. */
  MJPEGD_CLIENT_READY,    /* Send frames. */
  MJPEGD_CLIENT_ENDING,   /* Wait until the daemon has taken the last frame. */
  /* From here on the connection is over, so close it. */
  MJPEGD_CLIENT_ENDED,     /* The daemon has all frames, and the stream's name is free. */
  MJPEGD_CLIENT_TIMED_OUT, /* The producer was silent for too long. Connect again at once. */
  MJPEGD_CLIENT_FAILED,    /* The cause may go away. Connect again after a pause. */
  MJPEGD_CLIENT_REFUSED    /* Another try would be refused too. */
} mjpegd_client_state;

/* A producer's side of one connection to a daemon's TCP port. The caller owns the socket and the
 * clock. One thread at a time may use a client, and only the library may make or change one. */
typedef struct mjpegd_client {
  const char* hello; /* The line to send first. */
  mjpegd_client_state state;
  int wanted;          /* 0 until the hello is accepted, and in standby with demand=on. */
  const char* code;    /* After an error, the daemon's word for it, such as "unauthorized". */
  const char* message; /* After an error, its cause and its cure. */
} mjpegd_client;

/* `keys` are the words of the hello, such as "name=cam size=1280x720 format=nv12". The daemon
 * checks them. Returns NULL on failure. */
mjpegd_client* mjpegd_client_create(const char* keys);

/* Takes bytes that the daemon has sent, cut anywhere, and updates the client's fields.
 * Returns 0, or a negative number if memory has run out. */
int mjpegd_client_receive(mjpegd_client* client, const void* bytes, size_t size);

/* Gives the line to send after the last frame, or "" if the client is ending or has ended. */
const char* mjpegd_client_end(mjpegd_client* client);

/* NULL is ignored. */
void mjpegd_client_destroy(mjpegd_client* client);

/* Gives the line to send before a frame, which lasts until this thread asks for another. `pts`
 * (microseconds) and `meta` (JSON on one line) may be NULL, and `jpeg_size` is 0 for a raw frame.
 * Returns NULL on failure. */
const char* mjpegd_frame_marker(const int64_t* pts, size_t jpeg_size, const char* meta);

/* The cause and the cure of this thread's latest failure, until its next. Never NULL. */
const char* mjpegd_last_error(void);

#ifdef __cplusplus
}
#endif

#endif
