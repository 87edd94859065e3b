// A user of libjpeg that does whatever a job says. libjpeg_user.py loads it.

#define _DEFAULT_SOURCE

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// It needs stdio.h first.
#include <jpeglib.h>

enum { kStandard, kReordered, kIncomplete, kAllLong };
enum { kBufferBytes = 3000, kMostRows = 512 };

struct Job {
  int width, height, components, colours, stored, across, down;
  int quality, wide_steps, own_cr_steps, huffman, restart;
  int optimize, progressive, arithmetic, smoothing;
  int raw, rows_at_once, bottom_up, suspends;
  int fails_at_byte, aborts_at_row;
};

struct User {
  struct jpeg_compress_struct object;
  struct jpeg_error_mgr errors;
  struct jpeg_destination_mgr destination;
  jmp_buf escape;
  struct Job job;
  unsigned char* out;
  long size;
  unsigned char buffer[kBufferBytes];
};

static void escape(j_common_ptr object) { longjmp(((struct User*)object)->escape, 1); }

static void start_buffer(j_compress_ptr object) {
  object->dest->next_output_byte = ((struct User*)object)->buffer;
  object->dest->free_in_buffer = kBufferBytes;
}

static void keep(struct User* user, size_t bytes) {
  memcpy(user->out + user->size, user->buffer, bytes);
  user->size += (long)bytes;
  start_buffer(&user->object);
}

static void keep_written(j_compress_ptr object) {
  keep((struct User*)object, kBufferBytes - object->dest->free_in_buffer);
}

static boolean keep_all(j_compress_ptr object) {
  struct User* user = (struct User*)object;
  if (user->job.suspends) return FALSE;
  if (user->job.fails_at_byte > 0 && user->size >= user->job.fails_at_byte)
    longjmp(user->escape, 1);
  keep(user, kBufferBytes);
  return TRUE;
}

static void change_codes(JHUFF_TBL* table, int how) {
  const unsigned char first = table->huffval[0];
  if (how == kReordered) {
    table->huffval[0] = table->huffval[40];
    table->huffval[40] = first;
  } else if (how == kIncomplete) {
    --table->bits[16];
  } else if (how == kAllLong) {
    memset(table->bits, 0, sizeof table->bits);
    table->bits[12] = 162;
  }
}

static void describe(j_compress_ptr object, const struct Job* job) {
  object->image_width = job->width;
  object->image_height = job->height;
  object->input_components = job->components;
  object->in_color_space = (J_COLOR_SPACE)job->colours;
  // jpeg_set_defaults would keep the tables of the picture before.
  for (int i = 0; i < NUM_HUFF_TBLS; ++i)
    object->dc_huff_tbl_ptrs[i] = object->ac_huff_tbl_ptrs[i] = NULL;
  jpeg_set_defaults(object);
  jpeg_set_colorspace(object, (J_COLOR_SPACE)job->stored);
  jpeg_set_quality(object, job->quality, !job->wide_steps);
  change_codes(object->ac_huff_tbl_ptrs[0], job->huffman);
  if (job->own_cr_steps) object->comp_info[2].quant_tbl_no = 0;
  object->comp_info[0].h_samp_factor = job->across;
  object->comp_info[0].v_samp_factor = job->down;
  object->restart_interval = job->restart;
  object->optimize_coding = job->optimize;
  object->arith_code = job->arithmetic;
  object->smoothing_factor = job->smoothing;
  object->raw_data_in = job->raw;
  object->density_unit = 1;
  object->X_density = 300;
  if (job->progressive) jpeg_simple_progression(object);
}

// The planes follow each other, and are padded to whole MCUs.
static unsigned write_planes(j_compress_ptr object, const struct Job* job, unsigned char* plane) {
  JSAMPROW rows[3][4 * DCTSIZE];
  JSAMPARRAY planes[3] = {rows[0], rows[1], rows[2]};
  const size_t mcus_across = (job->width - 1) / (job->across * DCTSIZE) + 1;
  const size_t strip = object->next_scanline / (job->down * DCTSIZE);
  for (int c = 0; c < object->num_components; ++c) {
    const size_t stride = mcus_across * object->comp_info[c].h_samp_factor * DCTSIZE;
    const size_t count = (size_t)object->comp_info[c].v_samp_factor * DCTSIZE;
    for (size_t y = 0; y < count; ++y) rows[c][y] = plane + (strip * count + y) * stride;
    plane += object->total_iMCU_rows * count * stride;
  }
  return jpeg_write_raw_data(object, planes, job->down * DCTSIZE);
}

// True if libjpeg took all that it was given.
static int write_rows(j_compress_ptr object, const struct Job* job, unsigned char* pixels) {
  JSAMPROW rows[kMostRows];
  int count = 0;
  for (int y = (int)object->next_scanline; y < job->height && count < job->rows_at_once; ++y) {
    const size_t place = job->bottom_up ? job->height - 1 - y : y;
    rows[count++] = pixels + place * job->width * job->components;
  }
  return jpeg_write_scanlines(object, rows, count) == (unsigned)count;
}

static long compress(struct User* user, unsigned char* pixels) {
  j_compress_ptr object = &user->object;
  const struct Job* job = &user->job;
  if (setjmp(user->escape)) {
    jpeg_abort_compress(object);
    return -1 - object->err->msg_code;
  }
  describe(object, job);
  jpeg_start_compress(object, TRUE);
  jpeg_write_marker(object, JPEG_COM, (const JOCTET*)"comment", 7);
  while (object->next_scanline < object->image_height) {
    if (job->aborts_at_row > 0 && (int)object->next_scanline >= job->aborts_at_row)
      longjmp(user->escape, 1);
    if (!(job->raw ? write_planes(object, job, pixels) > 0 : write_rows(object, job, pixels)))
      keep_written(object);
  }
  keep_written(object);
  jpeg_finish_compress(object);
  return user->size;
}

struct User* user_create(void) {
  struct User* user = calloc(1, sizeof *user);
  user->object.err = jpeg_std_error(&user->errors);
  user->errors.error_exit = escape;
  jpeg_create_compress(&user->object);
  user->destination = (struct jpeg_destination_mgr){NULL, 0, start_buffer, keep_all, keep_written};
  user->object.dest = &user->destination;
  return user;
}

// Gives the JPEG's size, or a negative number for libjpeg's error. A page that can't be read
// follows the pixels.
long user_encode(struct User* user, const struct Job* job, const unsigned char* pixels, long bytes,
                 unsigned char* out) {
  const long page = sysconf(_SC_PAGESIZE);
  const long room = (bytes / page + 1) * page;
  unsigned char* pages =
      mmap(NULL, room + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + room, page, PROT_NONE);
  user->job = *job;
  user->out = out;
  user->size = 0;
  user->errors.msg_code = 0;
  const long size = compress(user, memcpy(pages + room - bytes, pixels, bytes));
  munmap(pages, room + page);
  return size;
}

void user_destroy(struct User* user) {
  jpeg_destroy_compress(&user->object);
  free(user);
}
