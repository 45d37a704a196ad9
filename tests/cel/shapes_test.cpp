#include "cel/expectations.h"
#include "cel/json/escaping.h"

namespace crdsync::cel {
namespace {

const ShapePtr textShape = scalarShape(Scalar::String);
const ShapePtr integerShape = scalarShape(Scalar::Integer);

/// An object whose fields `a` and `b` have the same shape.
Subject pairOf(const ShapePtr& shape, std::string_view a, std::string_view b) {
  return {objectShape({{"a", shape}, {"b", shape}}), {{"a", parseJson(a)}, {"b", parseJson(b)}}};
}

TEST(Shapes, GiveScalarsTheirTypes) {
  expectTrue({"type(self) == double", "self / 2.0 == 0.5"}, {scalarShape(Scalar::Number), 1});
  expectTrue({"self"}, {scalarShape(Scalar::Boolean), true});
  expectTrue({"type(self.a) == int", "self.b == '5%'"},
             pairOf(scalarShape(Scalar::IntOrString), "5", R"("5%")"));
  expectTrue({"self.a == duration('24h')", "self.b == duration('336h5m')"},
             pairOf(scalarShape(Scalar::Duration), R"("1d")", R"("2 Weeks 5min")"));
  expectTrue({"self == timestamp('2024-02-29T00:00:00Z')"}, {scalarShape(Scalar::Date), "2024-02-29"});
  expectTrue({"self.getHours() == 9"}, {scalarShape(Scalar::DateTime), "2024-02-29T10:00:00+01:00"});
  expectTrue({"self == b'hi'"}, {scalarShape(Scalar::Bytes), "aGk="});
}

TEST(Shapes, MakeAnErrorOnlyOfTheValueThatDoesNotFit) {
  const Subject subject = pairOf(integerShape, "1", R"("one")");
  expectTrue({"self.a == 1", "self.b == 1 || true"}, subject);
  expectErrors({"self.b == 1", "has(self.b)"}, subject);
  expectErrors({"self > 0"}, {integerShape, parseJson("9223372036854775808")});
  expectErrors({"size(self) > 0"}, {scalarShape(Scalar::Bytes), "+/8="});
  expectErrors({"size(self) > 0"}, {listShape(textShape), "text"});
}

TEST(Objects, EscapeNames) {
  const Subject subject{objectShape({{"namespace", integerShape}, {"a-b.c/d__e", integerShape}}),
                        {{"namespace", 1}, {"a-b.c/d__e", 2}}};
  expectTrue(
      {"self.namespace == 1", "self.__namespace__ == 1",
       "self.a__dash__b__dot__c__slash__d__underscores__e == 2", "!has(self.a__what__b)", "self == oldSelf"},
      subject);
  EXPECT_EQ(escapeName("a-b.c/d__e"), "a__dash__b__dot__c__slash__d__underscores__e");
  EXPECT_EQ(escapeName("1st"), std::nullopt);
  expectTrue({"self['a__dash__b'] == 1", "!('a-b' in self)"}, {mapShape(integerShape), {{"a__dash__b", 1}}});
}

TEST(Objects, TakeANullFieldForAbsentButMapsDoNot) {
  const Subject object = pairOf(nullableShape(textShape), "null", R"("b")");
  expectTrue({"!has(self.a)", "self.?a.orValue('none') == 'none'", "self == oldSelf"}, object);
  expectErrors({"self.a == null"}, object);
  expectTrue({"has(self.a)", "self.a == null", "self == oldSelf", "self.all(k, v, k == 'b' || v == null)"},
             {mapShape(nullableShape(textShape)), object.json});
}

TEST(Objects, HideUndeclaredFieldsButCompareThem) {
  const ShapePtr shape = objectShape({{"n", integerShape}, {"any", untypedShape()}});
  expectTrue({"!has(self.a.x)", "self.a != self.b"}, pairOf(shape, R"({"x": [1]})", R"({"x": [2]})"));
  expectTrue({"self.a == self.b"}, pairOf(shape, R"({"x": 1})", R"({"y": 2})"));
  expectTrue({"self.a != self.b", "self == oldSelf"}, pairOf(shape, R"({"any": [1]})", R"({"any": "1"})"));
}

TEST(SetLists, IgnoreOrderOnlyOnTheLeft) {
  expectTrue({"self.a == [2, 1]", "[2, 1] != self.a", "self.a != [1, 3]", "(self.a + self.b)[2] == 3",
              "self.a + self.b == [3, 2, 1]", "size([1] + self.a) == 3", "[] + self.a == [2, 1]"},
             pairOf(setShape(integerShape), "[1, 2]", "[2, 3]"));
  expectTrue({"self.a != self.b", "self.a + self.b == [1, 2, 2, 1]"},
             pairOf(listShape(integerShape), "[1, 2]", "[2, 1]"));
}

TEST(SetLists, MissValuesThatTheirTypeChanges) {
  expectTrue({"self.a != oldSelf.a", "self.b == oldSelf.b"},
             pairOf(setShape(scalarShape(Scalar::Number)), "[1]", "[1.5]"));
  expectErrors({"self == oldSelf", "size(self + self) > 0"}, {setShape(objectShape({})), parseJson("[{}]")});
}

TEST(KeyedLists, MatchItemsByTheirKeys) {
  const ShapePtr shape = keyedListShape(objectShape({{"k", textShape}, {"v", integerShape}}), {"k"});
  const std::string_view list = R"([{"k": "x", "v": 1}, {"k": "y", "v": 2}])";
  expectTrue({"self.a == self.b"}, pairOf(shape, list, R"([{"k": "y", "v": 2}, {"k": "x", "v": 1}])"));
  expectTrue({"self.a != self.b", "(self.a + self.b).map(i, i.v) == [9, 2, 3]"},
             pairOf(shape, list, R"([{"k": "z", "v": 3}, {"k": "x", "v": 9}])"));
}

TEST(KeyedLists, CannotTellItemsApartByAKeyThatNeedsEscaping) {
  expectTrue({"self != oldSelf"}, {keyedListShape(objectShape({{"namespace", textShape}}), {"namespace"}),
                                   parseJson(R"([{"namespace": "a"}, {"namespace": "b"}])")});
}

TEST(Shapes, DoNotReachIntoAnOptionalOldSelf) {
  const ShapePtr shape =
      objectShape({{"day", scalarShape(Scalar::Date)}, {"x-y", scalarShape(Scalar::Number)}});
  const Json value = {{"day", "2024-01-01"}, {"x-y", 1}};
  const auto outcomeOf = [&](const char* rule) {
    return Rule(rule, true).check(*shape, value, &value).outcome;
  };
  EXPECT_EQ(outcomeOf("type(oldSelf.value().day) == string && type(oldSelf.value()['x-y']) == int"),
            Outcome::True);
  EXPECT_EQ(outcomeOf("oldSelf.value().x__dash__y == 1.0"), Outcome::Error);
  EXPECT_EQ(outcomeOf("self == oldSelf.value()"), Outcome::False);
}

}  // namespace
}  // namespace crdsync::cel
