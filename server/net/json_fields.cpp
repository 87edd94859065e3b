#include "server/net/json_fields.h"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "engine/keys/values.h"

namespace mjpegd {

Result<Fields> parse_json_fields(std::string_view text) {
  namespace json = boost::json;
  const Error not_flat{
      Error::Code::bad_option,
      R"(the body is not a JSON object of keys: send one such as {"quality": 70})"};
  boost::system::error_code error;
  const json::value parsed = json::parse(text, error);
  if (!parsed.is_object()) return not_flat;
  Fields fields;
  for (const auto& [key, value] : parsed.get_object()) {
    if (value.is_structured()) return not_flat;
    fields.push_back({key, value.is_null()     ? "off"
                           : value.is_string() ? std::string(value.get_string())
                           : value.is_double() ? show_decimal(value.get_double())
                                               : json::serialize(value)});
  }
  return fields;
}

}  // namespace mjpegd
