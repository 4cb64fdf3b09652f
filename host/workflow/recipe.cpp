#include "host/workflow/recipe.hpp"

#include <limits>
#include <ranges>

namespace relspace {
namespace {

std::string value_in(const Settings& settings, const std::string& name,
                     const std::string& otherwise) {
  const auto found = settings.find(name);
  return found != settings.end() ? found->second : otherwise;
}

Recipe read_method(const Settings& asked, const std::string& features) {
  SettingsReader reader(asked);
  const std::string name = reader.choice("method", "joint", {"joint", "boosted", "contextual"});
  CommonOptions common{.features = features};
  common.seed = reader.integer("seed", 0, 0, std::numeric_limits<Index>::max());
  common.paper = reader.choice("preset", "default", {"default", "paper"}) == "paper";
  common.effort = reader.choice("effort", "normal", {"fast", "normal", "best"});
  require<UsageError>(!common.paper || name != "joint",
                      "the preset paper needs a paper's method: boosted or contextual");
  const auto make = name == "joint"     ? make_joint
                    : name == "boosted" ? make_boosted
                                        : make_contextual;
  std::shared_ptr<const Method> method = make(common, reader);
  return {reader.used(), {}, std::move(method), common.seed};
}

Settings default_extraction(const Settings& asked) {
  SettingsReader reader(asked);
  read_feature_options(
      reader, read_method(asked, value_in(asked, "features", "")).method->default_features());
  return reader.used();
}

}  // namespace

Recipe recorded_recipe(const Settings& settings, const Settings& extraction) {
  Recipe recipe = read_method(settings, value_in(extraction, "features", "external"));
  recipe.extraction = extraction;
  return recipe;
}

Recipe recipe_for(const Dataset& data, const Settings& asked) {
  const bool images = !data.images.empty();
  Recipe recipe = recorded_recipe(asked, images ? default_extraction(asked) : data.extraction);
  for (const auto& [name, value] : asked) {
    if (recipe.settings.contains(name)) continue;
    if (recipe.extraction.contains(name)) {
      require<UsageError>(images || recipe.extraction[name] == value, data.source,
                          " holds features that were made with ", name, "=",
                          recipe.extraction[name], "; for ", value, ", start from the images");
      continue;
    }
    const Settings known = recipe.all_settings();
    throw UsageError(text("there is no setting '", name, "' for ", recipe.settings["method"],
                          images ? "" : " on a feature file", "; there are ",
                          joined(std::views::keys(known))));
  }
  return recipe;
}

void check_same_extraction(const Dataset& data, const Settings& extraction,
                           const std::string& other) {
  if (!data.images.empty() || data.extraction.empty() || extraction.empty()) return;
  Settings names = extraction;
  names.insert(data.extraction.begin(), data.extraction.end());
  names.erase("augment");
  const auto check = [&](const std::string& name) {
    const std::string own = value_in(data.extraction, name, "(not set)");
    const std::string wanted = value_in(extraction, name, "(not set)");
    require(own == wanted, data.source, " and ", other, " do not belong together: they have ", name,
            "=", own, " and ", name, "=", wanted);
  };
  check("features");  // Other differences follow from this one.
  for (const std::string& name : std::views::keys(names)) check(name);
}

Settings without_augmentation(Settings extraction) {
  if (extraction.contains("augment")) extraction["augment"] = "none";
  return extraction;
}

}  // namespace relspace
