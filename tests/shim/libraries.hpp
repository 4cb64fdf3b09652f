// The stand-ins for NVIDIA's libraries, by the names that the back end looks up.
#pragma once

#include <relspace/arrays.hpp>

#include <map>
#include <string>

#include "tests/shim/machine.hpp"

namespace relspace::shim {

using Symbols = std::map<std::string, void*>;

template <class Function>
void* address_of(Function* function) {
  return reinterpret_cast<void*>(function);
}

Symbols cublas_symbols();
Symbols cusolver_symbols();

// A matrix as both libraries take it: in columns, `stride` apart, and on the current GPU.
template <class T>
MatrixView<T> in_columns(T* data, int rows, int columns, int stride) {
  if (rows <= 0 || columns <= 0 || stride < rows) fault("a library got a bad size or stride");
  if (!reachable(data, (Index{columns - 1} * stride + rows) * sizeof(T))) {
    fault("a library got a matrix that is not on its GPU");
  }
  return {data, rows, columns, 1, stride};
}

}  // namespace relspace::shim
