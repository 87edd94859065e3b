"""Gives jobs to libjpeg and TurboJPEG, which it loads late, as a plugin would.

Usage: libjpeg_user.py FOLDER. It reads a pickled function name and its arguments, and writes the
pickled result. FOLDER holds libjpeg_user.c as user.so.
"""

import ctypes
import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_char_p, c_int, c_long, c_size_t, c_void_p

# The members of `struct Job`, with their defaults.
JOB = dict(width=0, height=0, components=3, colours=2, stored=3, across=2, down=2,
           quality=85, wide_steps=0, own_cr_steps=0, huffman=0, restart=0,
           optimize=0, progressive=0, arithmetic=0, smoothing=0,
           raw=0, rows_at_once=1, bottom_up=0, suspends=0, fails_at_byte=0, aborts_at_row=0)


def encode(jobs, library="user.so"):
    """One object does all the jobs. Each gives a JPEG, or the number of an error."""
    user = ctypes.CDLL(os.path.join(sys.argv[1], library))
    user.user_create.restype, user.user_encode.restype = c_void_p, c_long
    handle, results = c_void_p(user.user_create()), []
    for job, pixels in jobs:
        out = ctypes.create_string_buffer(8 * len(pixels) + 4096)
        members = (c_int * len(JOB))(*{**JOB, **job}.values())
        size = user.user_encode(handle, members, pixels, c_long(len(pixels)), out)
        results.append(out[:size] if size > 0 else size)
    user.user_destroy(handle)
    return results


def encode_with_each(jobs, libraries):
    return [encode(jobs, library) for library in 2 * libraries]


def encode_in_threads_and_a_child(jobs):
    """The child is forked while the threads are at work. Gives the results of all."""
    reader, writer = os.pipe()
    encode(jobs[:1])
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(encode, 8 * [jobs])
        if (child := os.fork()) == 0:
            with open(writer, "wb") as pipe:
                pickle.dump(encode(jobs), pipe)
            os._exit(0)
        os.close(writer)
        with open(reader, "rb") as pipe:
            from_child = pickle.load(pipe)
        os.waitpid(child, 0)
        return [*results, from_child]


def growth(jobs, times):
    """How many more bytes and threads the process has after so many rounds than after ten."""
    def held():
        with open("/proc/self/statm") as statm:
            pages = int(statm.read().split()[0])
        return pages * os.sysconf("SC_PAGESIZE"), len(os.listdir("/proc/self/task"))
    encode(10 * jobs)
    before = held()
    encode(times * jobs)
    return [now - then for now, then in zip(held(), before)]


def turbo(path, rgb, planes, width, height):
    """A 4:2:0 JPEG from each of TurboJPEG's calls, and what some bad calls give."""
    ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
    library, version3 = ctypes.CDLL(None), hasattr(ctypes.CDLL(path), "tj3Init")
    library.tjInitCompress.restype = library.tjInitDecompress.restype = c_void_p
    library.tjGetErrorStr2.restype = c_char_p
    handle, yuv, pointers = c_void_p(library.tjInitCompress()), b"".join(planes), c_char_p * 3
    buffer, size = ctypes.create_string_buffer(4 * len(rgb)), c_size_t()
    out = byref(c_void_p(ctypes.addressof(buffer))), byref(size)
    accurate = 4096
    calls = [("tjCompress", rgb, width, 0, height, 3, buffer, byref(size), 2, 85, 0),
             ("tjCompress2", rgb, width, 0, height, 0, *out, 2, 85, accurate),
             ("tjCompressFromYUV", yuv, width, 1, height, 2, *out, 85, accurate),
             ("tjCompressFromYUVPlanes", pointers(*planes), width, None, height, 2, *out, 85, 0)]
    if version3:  # These keep the quality and the sampling that the handle has by now.
        calls += [("tj3Compress8", rgb, width, 0, height, 0, *out),
                  ("tj3CompressFromYUV8", yuv, width, 1, height, *out),
                  ("tj3CompressFromYUVPlanes8", pointers(*planes), width, None, height, *out)]
    jpegs = {}
    for name, *arguments in calls:
        size.value = len(buffer)
        assert getattr(library, name)(handle, *arguments) == 0, library.tjGetErrorStr2(handle)
        jpegs[name] = buffer[:size.value]
    errors = [(library.tjCompress2(one, rgb, across, 0, 1, 0, *out, 2, 85, 0),
               library.tjGetErrorStr2(one))
              for one, across in ((None, 1), (handle, 0), (handle, 70000),
                                  (c_void_p(library.tjInitDecompress()), 1))]
    return jpegs, errors


if __name__ == "__main__":
    function, *given = pickle.load(sys.stdin.buffer)
    pickle.dump(globals()[function](*given), sys.stdout.buffer)
