// The settings of the contextual method.
#pragma once

#include "host/learn/pyramid_tree.hpp"
#include "host/learn/svm.hpp"
#include "host/methods/method.hpp"

namespace relspace {

void declare(Fields& fields, ContextualOptions& options);
void resolve(ContextualOptions& options, const Extraction& extraction);
std::unique_ptr<Method> make_method(const ContextualOptions& options, const Extraction& extraction);

namespace contextual {

using Options = ContextualOptions;

// Options::parts for "none", "cd" or "pcd".
int parts_of(const std::string& context);

}  // namespace contextual
}  // namespace relspace
