/* Printing, and files: .npy, .npz, safetensors and GGUF. docs/files.md has the details and the limits.
 *
 * Loading reads onto the scope's device, from a file or a pipe. The file may change once the call returns.
 * A damaged file, or one of another format, is WV_ERR_FORMAT. An entry that no array can represent becomes an
 * error array in its dictionary, and the others load.
 *
 * Saving computes the arrays and writes them in row-major order. It replaces the target atomically, through
 * any symbolic link, and keeps its mode, and its owner where the process may. */
#ifndef WEAVE_IO_H
#define WEAVE_IO_H

#include <weave/dict.h>

#include <stdio.h>

WV_BEGIN_DECLS

/* Writes a as NumPy's print does, and a newline, and flushes `out`. Over 1000 elements, only the edges are
 * shown. */
wv_status wv_print(wv_array *a, FILE *out);

/* The same text without the newline, in the manner of snprintf: at most capacity bytes are written, the
 * closing NUL included, and *length (unless length is NULL) gets the length of the whole text. */
wv_status wv_format(wv_array *a, char *buffer, size_t capacity, size_t *length);

/* Reads a .npy file. From a pipe it takes one array, and leaves what follows for the next call. */
wv_array *wv_load_npy(wv_scope *s, const char *path);

/* The same, but it states the dtype. That is how to read bfloat16, which Python's libraries save as a 2-byte
 * void. Nothing is converted: unless the file has this dtype, or a void of its size, it is WV_ERR_DTYPE. */
wv_array *wv_load_npy_as(wv_scope *s, const char *path, wv_dtype dtype);

/* Writes the bytes that numpy.save would. The format has no bfloat16: that is WV_ERR_DTYPE. */
wv_status wv_save_npy(wv_array *a, const char *path);

/* How to load a dictionary. NULL, like all zeros, loads every entry. */
typedef struct {
  /* Called once for each entry, on the caller's thread. One that it rejects is not read. */
  bool (*keep)(const char *name, void *context);
  void *context;
  /* In an .npz, takes 2-byte void arrays as bfloat16; see wv_load_npy_as. */
  bool void_is_bfloat16;
} wv_load_options;

/* Reads an .npz archive, stored or compressed. The names lose their ".npy", as in NumPy. */
wv_dict *wv_load_npz(wv_scope *s, const char *path, const wv_load_options *options);

/* Writes an archive as numpy.savez does, or as savez_compressed. The format has no metadata, which is left
 * out, and no bfloat16, which is WV_ERR_DTYPE. */
wv_status wv_save_npz(const wv_dict *d, const char *path, bool compress);

/* Reads a safetensors file with its metadata, or all the shards that an index file names, such as
 * "model.safetensors.index.json". During a save to that path, it gives the old entries or the new, whole. */
wv_dict *wv_load_safetensors(wv_scope *s, const char *path, const wv_load_options *options);

/* Writes a safetensors file with d's metadata. The format has only text for that, so the rest is left out.
 * It has no complex128: that is WV_ERR_DTYPE. */
wv_status wv_save_safetensors(const wv_dict *d, const char *path);

/* The same as shards beside an index file, such as "model.safetensors.index.json". A shard holds up to
 * shard_bytes of data, or else one array. No shard overwrites a file, so their names vary: read them from the
 * index. The old shards are deleted if Weave wrote them and no other index in the folder names them. Saves to
 * one index take turns. A pipe or a device is WV_ERR_ARGUMENT. */
wv_status wv_save_safetensors_sharded(const wv_dict *d, const char *index_path, size_t shard_bytes);

/* Reads a GGUF file with its metadata, or all the parts of a split one, given the first:
 * "model-00001-of-00003.gguf". Shapes are row-major, so GGUF's are reversed. A quantised tensor comes as its
 * lazy wv_dequantize, in float32. One in a format that quantize.h lacks is an error array that names it. */
wv_dict *wv_load_gguf(wv_scope *s, const char *path, const wv_load_options *options);

/* Writes a GGUF file with d's metadata, whose "general.alignment" it obeys. A result of wv_dequantize is
 * saved as its bytes. Other arrays are real floats or signed integers, or it is WV_ERR_DTYPE. The format
 * takes up to 4 axes, and names of up to 63 bytes. */
wv_status wv_save_gguf(const wv_dict *d, const char *path);

WV_END_DECLS

#endif
