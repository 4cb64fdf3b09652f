// The settings of the boosted method.
#pragma once

#include "host/learn/adaboost.hpp"
#include "host/methods/boosted/reduced_space.hpp"
#include "host/methods/method.hpp"

namespace relspace {

void declare(Fields& fields, BoostedOptions& options);
void resolve(BoostedOptions& options, const Extraction& extraction);
std::unique_ptr<Method> make_method(const BoostedOptions& options, const Extraction& extraction);

}  // namespace relspace
