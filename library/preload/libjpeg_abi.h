#pragma once

// The layouts of libjpeg-turbo's structs, as far as they are used here. jpeglib.h can describe only
// one version of them in a program, and this library serves two. Members keep libjpeg's names.

#include <array>
#include <cstddef>
#include <cstdint>

namespace mjpegd::preload::abi {

using Boolean = int;
using Row = const std::uint8_t*;
struct Common;

enum class ColourSpace : int {
  unknown,
  gray,
  rgb,
  ycbcr,
  cmyk,
  ycck,
  ext_rgb,
  ext_rgbx,
  ext_bgr,
  ext_bgrx,
  ext_xbgr,
  ext_xrgb,
  ext_rgba,
  ext_bgra,
  ext_abgr,
  ext_argb,
};

struct ErrorManager {
  void (*error_exit)(Common*);
  std::array<void*, 4> other_methods;
  int msg_code;
  std::array<int, 20> msg_parm;
  int trace_level;
  long num_warnings;
  const char* const* jpeg_message_table;
  int last_jpeg_message;
};

struct MemoryManager {
  /// libjpeg frees this pool when a picture is finished or aborted, or its object is destroyed.
  static constexpr int kImagePool = 1;

  void* (*alloc_small)(Common*, int pool, std::size_t bytes);
  void* (*alloc_large)(Common*, int pool, std::size_t bytes);
};

struct ProgressManager {
  void (*progress_monitor)(Common*);
  long pass_counter;
  long pass_limit;
  int completed_passes;
  int total_passes;
};

struct Destination {
  std::uint8_t* next_output_byte;
  std::size_t free_in_buffer;
  void (*init_destination)(Common*);
  Boolean (*empty_output_buffer)(Common*);
};

struct QuantizationTable {
  std::array<std::uint16_t, 64> quantval;  ///< Row by row.
};

struct HuffmanTable {
  std::array<std::uint8_t, 17> bits;  ///< How many codes have each length.
  std::array<std::uint8_t, 256> huffval;
  Boolean sent_table;
};

// These three are libjpeg's own modules, from jpegint.h. Later releases add members only at the
// end.

struct Master {
  void (*prepare_for_pass)(Common*);
  void (*pass_startup)(Common*);  ///< Writes the headers of the frame and the scan.
  void (*finish_pass)(Common*);
  Boolean call_pass_startup;
  Boolean is_last_pass;
};

struct MainController {
  void (*start_pass)(Common*, int mode);
  void (*process_data)(Common*, const Row* rows, unsigned* taken, unsigned count);
};

struct CoefficientController {
  void (*start_pass)(Common*, int mode);
  Boolean (*compress_data)(Common*, const Row* const* planes);
};

/// How every version of `jpeg_compress_struct` starts.
struct Common {
  ErrorManager* err;
  MemoryManager* mem;
  ProgressManager* progress;
  void* client_data;
  Boolean is_decompressor;
  int global_state;
  Destination* dest;
  unsigned image_width;
  unsigned image_height;
  int input_components;
  ColourSpace in_color_space;
  double input_gamma;
};

// The members that only version 8 has are arrays, whose length in version 6.2 is zero.

template <bool Version8>
struct Component {
  int component_id;
  int component_index;
  int h_samp_factor;
  int v_samp_factor;
  int quant_tbl_no;
  int dc_tbl_no;
  int ac_tbl_no;
  int geometry[Version8 ? 13 : 12];
  void* tables[2];
};

template <bool Version8>
struct Compressor {
  Common common;
  unsigned scaling[Version8 ? 4 : 0];
  int data_precision;
  int num_components;
  ColourSpace jpeg_color_space;
  Component<Version8>* comp_info;
  QuantizationTable* quant_tbl_ptrs[4];
  int q_scale_factor[Version8 ? 4 : 0];
  HuffmanTable* dc_huff_tbl_ptrs[4];
  HuffmanTable* ac_huff_tbl_ptrs[4];
  std::uint8_t arith_tables[48];
  int num_scans;
  const void* scan_info;
  Boolean raw_data_in;
  Boolean arith_code;
  Boolean optimize_coding;
  Boolean ccir601_sampling;
  Boolean do_fancy_downsampling[Version8 ? 1 : 0];
  int smoothing_factor;
  int dct_method;
  unsigned restart_interval;
  int restart_in_rows;
  int jfif_and_adobe[4];
  unsigned next_scanline;
  Boolean progressive_mode;
  int max_samp_factors[2];
  int min_dct_scaled_sizes[Version8 ? 2 : 0];
  unsigned total_imcu_rows;
  int comps_in_scan;
  void* cur_comp_info[4];
  int mcu_layout[13];
  int ss, se, ah, al;
  int block_size[Version8 ? 1 : 0];
  void* natural_order_and_lim_se[Version8 ? 2 : 0];
  Master* master;
  MainController* main;
  void* prep;
  CoefficientController* coef;
};

}  // namespace mjpegd::preload::abi
