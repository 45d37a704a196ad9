#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <regex>

#include "cel/expectations.h"
#include "cel/runtime/collections.h"
#include "cel/runtime/comparison.h"
#include "core/encoding.h"
#include "core/files.h"
#include "core/text.h"

// docs/cel.md explains what is left out here, and where the server departs from the specification.
namespace crdsync::cel {
namespace {

struct SpecCase {
  std::string path;  ///< file/section/name
  Json test;
};

std::vector<SpecCase> loadSpecCases() {
  const std::filesystem::path path = CRDSYNC_TOOLS_DIR "/cel-spec/conformance.json";
  if (!exists(path)) throw Error("CEL's conformance cases are missing: run scripts/setup test");
  const Json root = parseJson(readFile(path));
  std::vector<SpecCase> cases;
  for (const Json& file : at(root, "suites")) {
    for (const Json& section : at(file, "suites")) {
      for (const Json& test : at(section, "tests")) {
        cases.push_back(
            {join({stringAt(file, "name"), stringAt(section, "name"), stringAt(test, "original", "name")},
                  "/"),
             at(test, "original")});
      }
    }
  }
  return cases;
}

bool startsWithAny(const std::string& path, Rules prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return path.starts_with(prefix); });
}

/// Empty if the case is to be run.
std::string_view reasonToLeaveOut(const SpecCase& one) {
  static const std::regex messages(R"(TestAllTypes|objectValue|google\.protobuf\.(?!Duration|Timestamp))");
  if (startsWithAny(one.path, {"dynamic/", "enums/", "proto2", "proto3/", "wrappers/"}) ||
      std::regex_search(one.test.dump(), messages)) {
    return "protobuf";
  }
  if (startsWithAny(one.path, {"bindings_ext/", "block_ext/", "encoders_ext/", "math_ext/"}))
    return "library";
  if (isTrueAt(one.test, "checkOnly")) return "checker";
  return one.test.contains("container") ? "container" : "";
}

/// These expect an unknown name to be an error at run time, which `|| true` absorbs.
bool usesUnknownName(const SpecCase& one) {
  return startsWithAny(
      one.path, {"basic/variables/unbound_is_runtime_error", "basic/functions/unbound_is_runtime_error",
                 "parse/receiver_function_names/"});
}

/// What the API server gives instead, as a CEL expression.
const std::map<std::string, std::string>& serverAnswers() {
  const std::string anError = "1 / 0";
  static const std::map<std::string, std::string> answers = {
      {"fields/qualified_identifier_resolution/map_key_float", "5"},
      {"fields/qualified_identifier_resolution/map_value_repeat_key", "3"},
      {"optionals/optionals/map_null_entry_no_such_key", "false"},
      {"optionals/optionals/map_present_key_invalid_field", "false"},
      {"string_ext/value_errors/indexof_out_of_range", "true"},
      {"string_ext/value_errors/lastindexof_out_of_range", "true"},
      {"string_ext/format/scientific notation formatting clause", "'1.052033×10⁰³'"},
      {"string_ext/format/scientific notation formatting clause in a string variable", "'1.052033×10⁰³'"},
      {"string_ext/format/default precision for scientific notation", "'2.718280×10⁰⁰'"},
      {"string_ext/format/dyntype support for scientific notation", "'2.718280×10⁰⁰'"},
      {"string_ext/format/NaN support for scientific notation", "'   NaN'"},
      {"string_ext/format/positive infinity support for scientific notation", "'     ∞'"},
      {"string_ext/format/negative infinity support for scientific notation", "'    -∞'"},
      {"string_ext/format/NaN support for decimal", anError},
      {"string_ext/format/positive infinity support for decimal", anError},
      {"string_ext/format/negative infinity support for decimal", anError},
      {"string_ext/format/positive infinity support for fixed-point", "'∞'"},
      {"string_ext/format/negative infinity support for fixed-point", "'-∞'"},
      {"string_ext/format/list support for string",
       R"cel('["abc", 3.140000, null, [9, 8, 7, 6], timestamp("2023-02-03T23:31:20Z")]')cel"},
      {"string_ext/format/map support for string",
       R"cel('{"key1":b"xyz", "key2":duration("7200s"), "key3":2.718280, "key4":true, "key5":null}')cel"},
      {"string_ext/format/map support (all key types)", R"cel('{1:"value1", 2:"value2", true:"NaN"}')cel"},
      {"string_ext/format/dyntype NaN/infinity support", R"cel('["NaN", "+Inf", "-Inf"]')cel"},
      {"string_ext/format/dyntype support for lists", R"cel('[6, 4.200000, "a string"]')cel"},
      {"string_ext/format/dyntype support for maps",
       R"cel('{"strKey":"x", 6:duration("422s"), true:42}')cel"},
  };
  return answers;
}

Value valueFrom(const Json& typed, Context& context) {
  const std::string& kind = typed.begin().key();
  const Json& content = typed.front();
  if (kind == "boolValue") return Value::boolean(content.get<bool>());
  if (kind == "int64Value") return Value::integer(std::stoll(asString(content)));
  if (kind == "uint64Value") return Value::natural(std::stoull(asString(content)));
  if (kind == "doubleValue")
    return Value::real(content.is_string() ? std::stod(asString(content)) : content.get<double>());
  if (kind == "stringValue") return Value::string(asString(content));
  if (kind == "bytesValue") return context.bytes(fromBase64(asString(content)).value());
  if (kind == "typeValue") return Value::type(kindNamed(asString(content)).value());
  if (kind == "listValue") {
    std::vector<Value> elements;
    for (const Json& element : at(content, "values")) elements.push_back(valueFrom(element, context));
    return makeList(std::move(elements), context);
  }
  if (kind == "mapValue") {
    MapBuilder map;
    for (const Json& entry : at(content, "entries")) {
      map.insert(valueFrom(at(entry, "key"), context), valueFrom(at(entry, "value"), context),
                 MapBuilder::Repeats::Fail, context);
    }
    return std::move(map).build(context);
  }
  if (kind != "nullValue") throw Error("a case has a value of the unknown kind " + kind);
  return {};
}

/// Stricter than CEL's equality, and independent of it for lists and maps: types count, and NaN is NaN.
bool isIdentical(const Value& left, const Value& right, Context& context) {
  if (left.kind() != right.kind()) return false;
  const auto identical = [&](const Value& one, const Value& other) {
    return isIdentical(one, other, context);
  };
  if (left.is(Kind::List))
    return std::ranges::equal(elementsOf(left, context), elementsOf(right, context), identical);
  if (left.is(Kind::Map)) {
    return std::ranges::equal(keysOf(left, context), keysOf(right, context),
                              [&](const Value& one, const Value& other) {
                                return identical(one, other) &&
                                       identical(*lookUp(left, one, context), *lookUp(right, other, context));
                              });
  }
  if (left.is(Kind::Double) && std::isnan(left.asDouble())) return std::isnan(right.asDouble());
  return equal(left, right, context).isTrue();
}

/// Whether the case gives what the specification says, or else the value of `instead`.
testing::AssertionResult gives(const Json& test, const std::string& instead = {}) {
  Context context;
  std::vector<std::string> names;
  std::vector<Value> inputs;
  for (const auto& binding : at(test, "bindings").items()) {
    names.push_back(binding.key());
    inputs.push_back(valueFrom(at(binding.value(), "value"), context));
  }
  const Program alternative(instead.empty() ? "true" : instead, {});
  Value expected = alternative.evaluate({}, context);
  if (instead.empty()) {
    const Json& typed = test.contains("typedResult") ? at(test, "typedResult", "result") : at(test, "value");
    if (!typed.is_null()) expected = valueFrom(typed, context);
    if (test.contains("evalError")) expected = Value::error("any");
  }
  try {
    const Program program(stringAt(test, "expr"), names);
    const Value result = program.evaluate(inputs, context);
    if (expected.isError() ? result.isError() : isIdentical(result, expected, context))
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << test << " gave " << nameOf(result.kind()) << " "
                                       << (result.isText() || result.isError() ? result.text() : "");
  } catch (const CompileError& error) {
    return expected.isError() ? testing::AssertionSuccess()
                              : testing::AssertionFailure() << test << " " << error.what();
  }
}

TEST(Conformance, CasesOfTheSpecification) {
  std::map<std::string_view, int> counts;
  for (const SpecCase& one : loadSpecCases()) {
    SCOPED_TRACE(one.path);
    if (const std::string_view reason = reasonToLeaveOut(one); !reason.empty()) {
      ++counts[reason];
    } else if (usesUnknownName(one)) {
      EXPECT_THAT(refusalOf(stringAt(one.test, "expr")), testing::StartsWith("unknown "));
      ++counts["unknown name"];
    } else if (const auto answer = serverAnswers().find(one.path); answer != serverAnswers().end()) {
      EXPECT_TRUE(gives(one.test, answer->second));
      EXPECT_FALSE(gives(one.test)) << "the server's answer is no exception";
      ++counts["as the server"];
    } else {
      EXPECT_TRUE(gives(one.test));
      ++counts["as specified"];
    }
  }
  // So that no case drops out unnoticed, and the manual's figures stay true.
  const std::map<std::string_view, int> documented = {
      {"as specified", 1358}, {"as the server", 24}, {"unknown name", 19}, {"protobuf", 694},
      {"library", 233},       {"checker", 14},       {"container", 2}};
  EXPECT_EQ(counts, documented);
}

}  // namespace
}  // namespace crdsync::cel
