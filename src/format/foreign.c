/* The marks by which other formats begin. */
#include "format/foreign.h"

#include "base/tensor.h"

#include <string.h>

#define CONVERT "; convert it to ONNX first"
#define EXPORT "; export it with torch.onnx.export"
#define UNPACK "; unpack it first"
#define WEB_PAGE "an HTML or XML page; download the raw file, and not the page that shows it"

static const struct {
    size_t offset;
    const char *mark, *kind;
} marks[] = {
    {0, "version https://git-lfs", "a Git LFS pointer; fetch the real file with `git lfs pull`"},
    {0, "/annex/objects/", "a git-annex pointer; fetch the real file with `git annex get`"},
    {0, "PK\3\4",
     "a zip archive; unpack it, or if it is a PyTorch checkpoint, export it with torch.onnx.export"},
    {0, "\x80\2", "a pickle, such as a PyTorch checkpoint" EXPORT},
    {0, "\x80\3", "a Python pickle" CONVERT},
    {0, "\x80\4", "a Python pickle" CONVERT},
    {0, "\x80\5", "a Python pickle" CONVERT},
    {0, "\x1f\x8b", "a gzip file" UNPACK},
    {0, "BZh", "a bzip2 file" UNPACK},
    {0, "\3757zXZ", "an xz file" UNPACK},
    {0, "\x28\xb5\x2f\xfd", "a Zstandard file" UNPACK},
    {0, "7z\xbc\xaf", "a 7z archive" UNPACK},
    {257, "ustar", "a tar archive" UNPACK},
    {4, "TFL3", "a TensorFlow Lite model" CONVERT},
    {4, "ORTM", "a model in ONNX Runtime's own .ort format; use the .onnx file that it was made from"},
    {0, "GGUF", "a GGUF file; use an ONNX export of the model"},
    {8, "{\"", "a safetensors file, which has weights but no graph; use an ONNX export of the model"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model" CONVERT},
    {0, "\x93NUMPY", "a NumPy array"},
    {0, "\x89PNG", "a PNG image"},
    {0, "\xff\xd8\xff", "a JPEG image"},
    {0, "\177ELF", "a compiled program or library"},
};

enum { PREFIX = 512 }; /* bytes that are looked at */

static const char *text_kind(const char *prefix, size_t size) {
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)prefix[i] < ' ' && (!prefix[i] || !strchr("\t\r\n", prefix[i])))
            return NULL;
    const char *start = prefix + strspn(prefix, " \t\r\n\xef\xbb\xbf");
    if (strstr(prefix, "ir_version") || strstr(prefix, "irVersion"))
        return "a model written as text; save it in the binary form, with onnx.save";
    return *start == '<' ? WEB_PAGE : *start == '{' || *start == '[' ? "JSON text" : "plain text";
}

const char *foreign_kind(struct source *source) {
    if (source->size == 0)
        return "an empty file";
    char prefix[PREFIX + 1] = "";
    size_t size = min_i64(source->size, PREFIX);
    if (source_read(source, 0, size, prefix, NULL) != ORUN_OK)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strncmp(prefix + marks[i].offset, marks[i].mark, strlen(marks[i].mark)) == 0)
            return marks[i].kind;
    return text_kind(prefix, size);
}
