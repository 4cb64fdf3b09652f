// The naive forms of kernels/operations, by family. They share no code with the others.
#pragma once

#include "kernels/operations/operation.hpp"

namespace relspace::reference {

OperationTable<> naive_arrays();
OperationTable<> naive_rows();
OperationTable<> naive_learning();
OperationTable<> naive_points();
OperationTable<> naive_mixtures();
OperationTable<> naive_vectors();
OperationTable<> naive_spaces();
OperationTable<> naive_summaries();
OperationTable<> naive_images();

}  // namespace relspace::reference
