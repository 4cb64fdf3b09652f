// For each of some queries, the best rows of one target set among those offered so far.
#pragma once

#include <limits>

#include "kernels/cpu/aligned.hpp"

namespace relspace::cpu {

// The least score comes first, and then the lower row.
struct Ranking {
  static constexpr double vacant = std::numeric_limits<double>::infinity();

  double* scores = nullptr;      // (queries, places)
  std::int32_t* rows = nullptr;  // -1 in a vacant place.
  Index places = 1;

  Ranking from(Index query) const {
    return {scores + query * places, rows + query * places, places};
  }
  double last_score(Index query) const { return scores[(query + 1) * places - 1]; }
  std::int32_t last_row(Index query) const { return rows[(query + 1) * places - 1]; }

  // With several places, a row must not be offered twice.
  [[gnu::always_inline]] void offer(Index query, double score, std::int32_t row) const {
    double* score_at = scores + query * places;
    std::int32_t* row_at = rows + query * places;
    const auto beats = [&](Index place) {
      return int{score < score_at[place]} |
             (int{score == score_at[place]} & int{row < row_at[place]});
    };
    if (places == 1) {
      row_at[0] ^= (row_at[0] ^ row) & -beats(0);  // A branch would often be guessed wrong.
      score_at[0] = std::min(score_at[0], score);
      return;
    }
    Index place = places - 1;
    if (beats(place) == 0) return;
    const auto move_up = [&] {
      score_at[place] = score_at[place - 1];
      row_at[place] = row_at[place - 1];
      --place;
    };
    while (place > 0 && score < score_at[place - 1]) move_up();
    while (place > 0 && score == score_at[place - 1] && row < row_at[place - 1]) move_up();
    score_at[place] = score;
    row_at[place] = row;
  }
};

class RankingSpace {
 public:
  // Every place is vacant.
  Ranking reset(Index queries, Index places) {
    scores_.assign(queries * places, Ranking::vacant);
    rows_.assign(queries * places, -1);
    return {scores_.data(), rows_.data(), places};
  }

 private:
  std::vector<double> scores_;
  std::vector<std::int32_t> rows_;
};

}  // namespace relspace::cpu
