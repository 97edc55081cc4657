/* onnx-run, an ONNX inference engine. Include this header; start reading at model.h. */
#ifndef ONNXRUN_ONNXRUN_H
#define ONNXRUN_ONNXRUN_H

#include <onnxrun/batch.h>
#include <onnxrun/build.h>
#include <onnxrun/compose.h>
#include <onnxrun/custom.h>
#include <onnxrun/facts.h>
#include <onnxrun/graph.h>
#include <onnxrun/model.h>
#include <onnxrun/operators.h>
#include <onnxrun/promotion.h>
#include <onnxrun/save.h>
#include <onnxrun/values.h>

#endif
