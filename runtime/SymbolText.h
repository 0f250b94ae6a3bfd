// Rewrites the run-time sizes s0, s1, ... in a message or a formula. What stands in double
// quotes is a user's text, and stays as it is.

#ifndef OPWELD_RUNTIME_SYMBOLTEXT_H
#define OPWELD_RUNTIME_SYMBOLTEXT_H

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace opweld {

/// The length of the quoted text, word or separator that starts `text`, which is not empty.
inline size_t firstWordLength(std::string_view text) {
  if (text.front() != '"')
    return std::clamp<size_t>(text.find_first_of(" ,()[]*+-\""), 1, text.size());
  size_t end = 1;
  while (end < text.size() && text[end] != '"')
    end += text[end] == '\\' ? 2 : 1;
  return std::min(end + 1, text.size());
}

/// `text` with the string `spell(N)` in place of each word sN.
template <typename Spell>
std::string replaceSymbols(std::string_view text, Spell spell) {
  std::string result;
  while (!text.empty()) {
    std::string_view word = text.substr(0, firstWordLength(text));
    text.remove_prefix(word.size());
    unsigned number = 0;
    auto [end, error] = std::from_chars(word.begin() + 1, word.end(), number);
    bool isSymbol = word.front() == 's' && error == std::errc() && end == word.end();
    result += isSymbol ? spell(number) : std::string(word);
  }
  return result;
}

/// `message` with the value of each formula in its place, such as 4 for `floordiv(s0, 3) + 1`.
std::string withValues(std::string_view message, std::span<const int64_t> symbols);

} // namespace opweld

#endif // OPWELD_RUNTIME_SYMBOLTEXT_H
