// JSON to and from text, whatever bytes its strings hold.
#include <array>

#include "model/json_members.hpp"

namespace cuwhy {
namespace {

// The length of the UTF-8 character that starts `text`, or 0 if there is none.
std::size_t character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  const std::size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < length) return 0;
  std::uint32_t code = lead & (0x7fU >> length);
  for (const char letter : text.substr(1, length - 1)) {
    if ((letter & 0xc0) != 0x80) return 0;
    code = code << 6 | (letter & 0x3f);
  }
  constexpr std::array<std::uint32_t, 5> kSmallest{0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return code < kSmallest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

void make_strings_valid(Json& value) {
  if (value.is_string()) value = valid_utf8(value.get_ref<const std::string&>());
  if (!value.is_structured()) return;
  for (Json& item : value) make_strings_valid(item);
}

void refuse_deep_nesting(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') {
      in_string = !in_string;
    } else if (in_string) {
      at += letter == '\\' ? 1 : 0;
    } else if (letter == ']' || letter == '}') {
      --depth;
    } else if ((letter == '[' || letter == '{') && ++depth > kDeepestJson) {
      throw InputError(fmt::format("its JSON nests more than {} deep", kDeepestJson));
    }
  }
}

}  // namespace

std::string valid_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    valid += length ? std::string(text.substr(0, length)) : fmt::format("\\x{:02x}", text[0] & 0xff);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return valid;
}

std::string json_text(const Json& value, int indent) {
  try {
    return value.dump(indent);
  } catch (const Json::type_error&) {
    Json valid = value;
    make_strings_valid(valid);
    return valid.dump(indent, ' ', false, Json::error_handler_t::replace);
  }
}

Json parse_json(std::string_view text) {
  refuse_deep_nesting(text);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    throw InputError("it is not JSON: " + reason_of(error));
  }
}

std::string reason_of(const Json::exception& error) {
  const std::string_view message = error.what();
  return valid_utf8(message.substr(message.find("] ") + 2, 200));
}

}  // namespace cuwhy
