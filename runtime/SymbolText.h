// Rewrites the run-time sizes s0, s1, ... in a message or a formula.

#ifndef OPWELD_RUNTIME_SYMBOLTEXT_H
#define OPWELD_RUNTIME_SYMBOLTEXT_H

#include <charconv>
#include <string>
#include <string_view>

namespace opweld {

/// `text` with the string `spell(N)` in place of each word sN.
template <typename Spell>
std::string replaceSymbols(std::string_view text, Spell spell) {
  constexpr std::string_view kBetweenWords = " ,()[]*+-";
  std::string result;
  while (!text.empty()) {
    size_t length = text.find_first_of(kBetweenWords);
    std::string_view word = text.substr(0, length == 0 ? 1 : length);
    text.remove_prefix(word.size());
    unsigned number = 0;
    auto [end, error] = std::from_chars(word.begin() + 1, word.end(), number);
    bool isSymbol = word.front() == 's' && error == std::errc() && end == word.end();
    result += isSymbol ? spell(number) : std::string(word);
  }
  return result;
}

} // namespace opweld

#endif // OPWELD_RUNTIME_SYMBOLTEXT_H
