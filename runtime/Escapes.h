// How a user's name goes into a message, for code that has no tables of Unicode.

#ifndef OPWELD_RUNTIME_ESCAPES_H
#define OPWELD_RUNTIME_ESCAPES_H

#include <string>
#include <string_view>

namespace opweld {

/// With ASCII's control characters spelled out, so that it takes one line and steers no terminal.
inline std::string withEscapes(std::string_view name) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (unsigned char c : name)
    if (c == '\n' || c == '\t')
      text += c == '\n' ? "\\n" : "\\t";
    else if (c < ' ' || c == 0x7f)
      text += {'\\', 'u', '0', '0', kDigits[c / 16], kDigits[c % 16]};
    else
      text += static_cast<char>(c);
  return text;
}

} // namespace opweld

#endif // OPWELD_RUNTIME_ESCAPES_H
