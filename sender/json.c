#include "json.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const Json kNothing = {NULL, NULL};

static bool is_one_of(char byte, const char* set) { return byte != '\0' && strchr(set, byte) != NULL; }

static const char* skip(const char* at, const char* end, const char* set) {
  while (at < end && is_one_of(*at, set)) ++at;
  return at;
}

/// These return NULL if the bytes end first.
static const char* after_string(const char* at, const char* end) {
  for (++at; at < end; ++at) {
    if (*at == '"') return at + 1;
    if (*at == '\\' && at + 1 < end) ++at;
  }
  return NULL;
}

static const char* after_brackets(const char* at, const char* end) {
  for (size_t depth = 0; at && at < end;) {
    if (*at == '[' || *at == '{') ++depth;
    if ((*at == ']' || *at == '}') && --depth == 0) return at + 1;
    at = *at == '"' ? after_string(at, end) : at + 1;
  }
  return NULL;
}

/// The next key or value. Commas and colons count as spaces.
static Json item_from(const char* at, const char* end) {
  at = skip(at, end, " \t\r\n,:");
  if (at == end) return kNothing;
  const char* const after = *at == '"'             ? after_string(at, end)
                            : is_one_of(*at, "[{") ? after_brackets(at, end)
                                                   : skip(at, end, "0123456789+-.Eaeflnrstu");
  return after ? (Json){at, after} : kNothing;
}

static bool opens_with(Json value, char byte) { return cs_json_exists(value) && *value.begin == byte; }

static size_t size_of(Json value) { return cs_json_exists(value) ? (size_t)(value.end - value.begin) : 0; }

Json cs_json(const char* bytes, size_t size) { return size > 0 ? item_from(bytes, bytes + size) : kNothing; }

Json cs_json_member(Json object, const char* key) {
  if (!opens_with(object, '{')) return kNothing;
  const size_t size = strlen(key);
  for (Json name = item_from(object.begin + 1, object.end); opens_with(name, '"');) {
    const Json value = item_from(name.end, object.end);
    if (!cs_json_exists(value)) break;
    if (size_of(name) == size + 2 && memcmp(name.begin + 1, key, size) == 0) {
      return cs_json_is(value, "null") ? kNothing : value;
    }
    name = item_from(value.end, object.end);
  }
  return kNothing;
}

Json cs_json_next(Json array, Json before) {
  if (!opens_with(array, '[')) return kNothing;
  return item_from(cs_json_exists(before) ? before.end : array.begin + 1, array.end);
}

bool cs_json_is(Json value, const char* written) {
  return cs_json_exists(value) && size_of(value) == strlen(written) &&
         memcmp(value.begin, written, size_of(value)) == 0;
}

int64_t cs_json_count(Json value) {
  if (!cs_json_exists(value) || size_of(value) > 18 || skip(value.begin, value.end, "0123456789") != value.end)
    return -1;
  int64_t count = 0;
  for (const char* at = value.begin; at < value.end; ++at) count = 10 * count + (*at - '0');
  return count;
}

int cs_json_counts(Json array, int32_t* counts, int capacity) {
  if (!opens_with(array, '[')) return -1;
  int length = 0;
  for (Json each = cs_json_next(array, kNothing); cs_json_exists(each); each = cs_json_next(array, each), ++length) {
    const int64_t count = cs_json_count(each);
    if (count < 0 || count > INT32_MAX || length == INT_MAX) return -1;
    if (length < capacity) counts[length] = (int32_t)count;
  }
  return length;
}

/// Reads what follows a backslash. The service writes UTF-8 as it is, and uses \u for control characters alone.
static char unescaped(const char** at, const char* end) {
  static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
  const char letter = *(*at)++;
  if (is_one_of(letter, letters)) return meanings[strchr(letters, letter) - letters];
  if (letter != 'u' || end - *at < 4) return letter;
  char digits[5] = {0};
  memcpy(digits, *at, 4);
  *at += 4;
  const long code = strtol(digits, NULL, 16);
  return (char)(code > 0 && code < 0x80 ? code : '?');
}

void cs_json_text(Json value, Text* text) {
  if (!opens_with(value, '"')) {
    cs_text_append(text, value.begin, size_of(value));
    return;
  }
  for (const char *at = value.begin + 1, *end = value.end - 1; at < end;) {
    char byte = *at++;
    if (byte == '\\' && at < end) byte = unescaped(&at, end);
    cs_text_append(text, &byte, 1);
  }
}
