#include "cel_generator.h"

#include <map>
#include <vector>

#include "core/text.h"
#include "crds.h"

namespace crdsync::test {
namespace {

/// Each field's schema, and its values. The limits keep the server's estimate of a rule's cost low.
const Json& recordFields() {
  static const Json fields = json(R"({
    'int': [{'type': 'integer'}, [0, 1, 2, 3, -1, 7, 9223372036854775807]],
    'real': [{'type': 'number'}, [0, 1, 2.5, -0.5, 1e300]],
    'flag': [{'type': 'boolean'}, [true, false]],
    'text': [{'type': 'string', 'maxLength': 16}, ['', 'a', 'ab', 'a,b,c', ' Añb ', '12', 'a-1.b', 'true', '1.5']],
    'either': [{'x-kubernetes-int-or-string': true}, [1, 2, '50%', 'a']],
    'maybe': [{'type': 'string', 'maxLength': 4, 'nullable': true}, [null, 'a', 'b']],
    'filled': [{'type': 'integer', 'default': 2}, [1, 2]],
    'x-y': [{'type': 'integer'}, [1, 2]],
    'namespace': [{'type': 'string', 'maxLength': 4}, ['a', 'b']],
    'bytes': [{'type': 'string', 'format': 'byte', 'maxLength': 8}, ['YQ==', 'YWI=', '/w==', 'w7E=']],
    'span': [{'type': 'string', 'format': 'duration', 'maxLength': 16}, ['1s', '90m', '1d', '-1.5h', '0']],
    'day': [{'type': 'string', 'format': 'date'}, ['2024-02-29', '1970-01-01']],
    'time': [{'type': 'string', 'format': 'date-time'},
             ['2024-02-29T00:00:00Z', '2023-12-31T23:30:00.25-02:00', '2024-03-31T01:30:00Z']],
    'url': [{'type': 'string', 'maxLength': 48},
            ['https://a.example:80/x y?k=1&k=2', '/path', 'http://[::1]/', 'https://u:p@b/', 'a/b']],
    'amount': [{'type': 'string', 'maxLength': 24}, ['1', '1000m', '1.5Gi', '-2k', '1e3', '0.1', '99999999999E', '1x']],
    'address': [{'type': 'string', 'maxLength': 24},
                ['10.0.0.1', '127.0.0.1', '::', 'FE80::1', 'ff02::1', '::ffff:1.2.3.4', '010.0.0.1']],
    'network': [{'type': 'string', 'maxLength': 24}, ['10.0.0.0/8', '10.0.0.1/24', '::/0', 'fe80::/10', '10.0.0.0/33']],
    'release': [{'type': 'string', 'maxLength': 24}, ['1.2.3', '1.2.3-rc.1', '1.10.0+b', 'v1.2', '01.2.3']],
    'ints': [{'type': 'array', 'maxItems': 4, 'items': {'type': 'integer'}}, [[], [1], [1, 2], [2, 1], [3, 1, 3]]],
    'reals': [{'type': 'array', 'maxItems': 4, 'items': {'type': 'number'}}, [[1], [0.5, 2]]],
    'set': [{'type': 'array', 'maxItems': 4, 'items': {'type': 'integer'}, 'x-kubernetes-list-type': 'set'},
            [[], [1, 2], [2, 1], [3]]],
    'words': [{'type': 'array', 'maxItems': 4, 'items': {'type': 'string', 'maxLength': 4}},
              [[], ['a'], ['b', 'a'], ['a', 'ab', 'a']]],
    'ports': [{'type': 'array', 'maxItems': 3, 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'],
               'items': {'type': 'object', 'required': ['name'],
                         'properties': {'name': {'type': 'string', 'maxLength': 4}, 'port': {'type': 'integer'}}}},
              [[], [{'name': 'a', 'port': 1}, {'name': 'b'}], [{'name': 'b'}, {'name': 'a', 'port': 1}],
               [{'name': 'a', 'port': 2}]]],
    'table': [{'type': 'object', 'maxProperties': 3, 'additionalProperties': {'type': 'integer'}},
              [{}, {'a': 1}, {'a': 2, 'b': 0, 'x-y': 1}]],
    'empty': [{'type': 'object'}, [{}]],
    'free': [{'type': 'object', 'x-kubernetes-preserve-unknown-fields': true, 'properties': {'n': {'type': 'integer'}}},
             [{}, {'n': 1}, {'n': 1}, {'n': 2}, {'n': 1, 'other': 2}]],
    'inner': [{'type': 'object', 'x-kubernetes-embedded-resource': true, 'properties': {'n': {'type': 'integer'}}},
              [{'apiVersion': 'v1', 'kind': 'A', 'metadata': {'name': 'a', 'labels': {'k': 'v'}}},
               {'apiVersion': 'a/v1', 'kind': 'B', 'n': 1}]]})");
  return fields;
}

/// The forms of an expression of each type, with " ; " between them. $X stands for one of the type X.
/// Objects are compared by `!=`: where one field differs and another can't be compared, the server's `==` is
/// false or an error by chance.
const std::map<char, std::string> kGrammar = {
    {'B',  // The language
     "self.flag ; optional.of(self).?day.hasValue() ; optional.of(self).?x__dash__y.hasValue() ; "
     "self.?table.x__dash__y.hasValue() ; [self.?free].exists(o, o.hasValue() && size(dyn(o.value())) == 1 "
     "&& dyn(o.value()).n == 1) ; has(self.maybe) ; has(self.inner.metadata) ; has(self.table.b) ; "
     "has(self.free.n) ; "
     "type(self.either) == int ; self.either == 1 ; self.either == '50%' ; self.either > 1 ; "
     "self.ports == self.ports ; self.free != self.free ; self.inner != self.inner ; self.empty == "
     "self.empty ; "
     "self.ports.all(p, p.port > 0) ; self.ports.exists(p, p.port == 1) ; has(self.empty) ; "
     "!($B) ; ($B && $B) ; ($B || $B) ; ($B ? $B : $B) ; $I < $I ; $I == $I ; $I % 2 == 0 ; $I >= $D ; $D "
     "< $D ; "
     "$D == $D ; $N > $N ; $N <= $I ; $S == $S ; $S < $S ; size($S) % 2 == 0 ; $Y == $Y ; $Y < $Y ; $T < "
     "$T ; "
     "$T == $T ; $U >= $U ; $L == $L ; $W != $W ; $M == $M ; $I in $L ; $S in $W ; $S in $M ; bool($S) ; "
     "$L.all(x, 6 / x > $I) ; $L.exists(x, x == $I) ; $L.exists_one(x, x > $I) ; $W.all(x, x != $S) ; "
     "$M.exists(k, k == $S) ; $L.all(i, x, i < x) ; $M.exists(k, x, x == $I) ; $W.existsOne(i, x, x == $S) "
     "; "
     "$O.hasValue() ; $O == $O ; "
     // The libraries
     "$S.contains($S) ; $S.startsWith($S) ; $S.endsWith($S) ; $S.matches('^[a-z]+$') ; "
     "$S.matches(self.text) ; "
     "$L.isSorted() ; $W.isSorted() ; sets.contains($L, $L) ; sets.equivalent($L, $L) ; "
     "sets.intersects($W, $W) ; "
     "isURL(self.url) ; isURL($S) ; 'k' in $R.getQuery() ; $R == $R ; isQuantity(self.amount) ; "
     "isQuantity($S) ; "
     "$Q.isInteger() ; $Q.isLessThan($Q) ; $Q.isGreaterThan($Q) ; $Q == $Q ; isIP(self.address) ; "
     "ip.isCanonical(self.address) ; $P.isLoopback() ; $P.isUnspecified() ; $P.isGlobalUnicast() ; "
     "$P.isLinkLocalUnicast() ; $P.isLinkLocalMulticast() ; $P == $P ; isCIDR(self.network) ; "
     "$C.containsIP($P) ; "
     "$C.containsIP(self.address) ; $C.containsCIDR($C) ; $C == $C ; $F.validate($S).hasValue() ; "
     "$F.validate(self.url).hasValue() ; format.named($S).hasValue() ; isSemver(self.release) ; "
     "isSemver(self.release, true) ; $V.isLessThan($V) ; $V.isGreaterThan($V) ; $V == $V"},
    {'I',
     "0 ; 1 ; 2 ; self.int ; self.filled ; self.x__dash__y ; self.table.a ; self.free.n ; "
     "self.?inner.?n.orValue(0) ; "
     "size(self.ports + self.ports) ; ($I + $I) ; ($I - $I) ; ($I * $I) ; ($I / $I) ; ($I % $I) ; (0 - $I) "
     "; "
     "($B ? $I : $I) ; int($D) ; int($S) ; int($N) ; int($T) ; size($S) ; size($Y) ; size($L) ; size($W) ; "
     "size($M) ; "
     "$L[$I] ; $M[$S] ; $L[?$I].orValue(1) ; $S.indexOf($S) ; $S.lastIndexOf($S) ; $S.indexOf($S, $I) ; "
     "$L.sum() ; "
     "$L.min() ; $L.max() ; $L.indexOf($I) ; $W.lastIndexOf($S) ; $T.getHours() ; "
     "$T.getHours('Europe/Paris') ; "
     "$T.getDayOfWeek('-02:30') ; $T.getDayOfYear() ; $T.getMonth() ; $T.getDate() ; $T.getMilliseconds() "
     "; "
     "$U.getMinutes() ; $U.getSeconds() ; $Q.asInteger() ; sign($Q) ; $Q.compareTo($Q) ; $P.family() ; "
     "$C.prefixLength() ; $V.major() ; $V.minor() ; $V.patch() ; $V.compareTo($V) ; size($R.getQuery()) ; "
     "size($F.validate($S).orValue([]))"},
    {'N', "1u ; 2u ; uint($I) ; ($N + $N) ; ($N - $N)"},
    {'D',
     "1.0 ; 2.5 ; self.real ; self.reals.sum() ; self.reals[0] ; double($I) ; double($S) ; ($D * $D) ; ($D "
     "+ $D) ; "
     "($D / 2.0) ; $Q.asApproximateFloat()"},
    {'S',
     "'' ; 'a' ; 'b' ; self.text ; self.text ; self.maybe ; self.namespace ; self.__namespace__ ; "
     "self.inner.kind ; "
     "self.inner.metadata.name ; ($S + $S) ; string($I) ; string($D) ; string($B) ; string($Y) ; "
     "string($T) ; "
     "string($U) ; $W[$I] ; $S.charAt($I) ; $S.lowerAscii() ; $S.upperAscii() ; $S.trim() ; $S.replace($S, "
     "'b') ; "
     "$S.replace('a', '', $I) ; $S.substring($I) ; $S.substring($I, $I) ; $W.join() ; $W.join('-') ; "
     "strings.quote($S) ; '%s:%d'.format([$S, $I]) ; '%.1f'.format([$D]) ; '%s'.format([self.ints]) ; "
     "$S.find('[a-z]+') ; "
     "$W.min() ; $O.orValue($S) ; $O.value() ; $R.getScheme() ; $R.getHost() ; $R.getHostname() ; "
     "$R.getPort() ; "
     "$R.getEscapedPath() ; string($P) ; string($C)"},
    {'Y', "b'a' ; self.bytes ; bytes($S) ; ($Y + $Y)"},
    {'T', "self.day ; self.time ; timestamp('2024-01-01T00:00:00Z') ; ($T + $U) ; ($T - $U)"},
    {'U', "self.span ; duration('1h') ; ($U + $U) ; ($T - $T)"},
    {'L',
     "[1, 2] ; [2, 1] ; self.ints ; self.set ; self.ports.map(p, p.port) ; [$I, $I] ; ($L + $L) ; "
     "$L.map(x, x * $I) ; "
     "$L.filter(x, x > $I) ; $L.map(x, x != 1, x + 1) ; $L.transformList(i, x, i + x) ; [?self.?int, $I]"},
    {'W',
     "['a'] ; self.words ; self.ports.map(p, p.name) ; [$S, $S] ; ($W + $W) ; $S.split(',') ; $S.split('', "
     "$I) ; "
     "$S.findAll('[a-z]') ; $S.findAll('a*', $I)"},
    {'M',
     "{'a': 1} ; self.table ; {$S: $I} ; {?'a': self.?int} ; $M.transformMap(k, x, x + $I) ; "
     "$W.transformMapEntry(i, x, {x: i})"},
    {'O',
     "self.?maybe ; self.?text ; self.?inner.metadata.name ; optional.of($S) ; optional.ofNonZeroValue($S) "
     "; $W[?$I] ; "
     "$O.or($O) ; $O.optMap(x, x + $S) ; $O.optFlatMap(x, $O) ; $W.first() ; $W.last()"},
    {'R', "url(self.url) ; url(self.url) ; url('https://b/')"},
    {'Q', "quantity(self.amount) ; quantity('1') ; $Q.add($Q) ; $Q.sub($Q) ; $Q.add(self.filled)"},
    {'P', "ip(self.address) ; ip('10.0.0.1') ; $C.ip()"},
    {'C', "cidr(self.network) ; cidr('10.0.0.0/16') ; $C.masked()"},
    {'V', "semver(self.release) ; semver(self.release, true) ; semver('1.2.3')"},
    {'F',
     "format.dns1123Label() ; format.dns1123Subdomain() ; format.dns1035Label() ; "
     "format.dns1123LabelPrefix() ; "
     "format.dns1123SubdomainPrefix() ; format.dns1035LabelPrefix() ; format.qualifiedName() ; "
     "format.labelValue() ; "
     "format.uri() ; format.uuid() ; format.byte() ; format.date() ; format.datetime()"}};

std::size_t nextSlot(const std::string& form, std::size_t from) {
  std::size_t slot = form.find('$', from);
  while (slot != std::string::npos && !kGrammar.contains(form[slot + 1])) slot = form.find('$', slot + 1);
  return slot;
}

}  // namespace

Json CelGenerator::recordSchema() {
  Json properties;
  for (const auto& [name, field] : membersOf(recordFields())) properties[name] = field[0];
  return objectWith(properties);
}

void CelGenerator::drawField(Json& record, const std::string& name) {
  const Json& values = recordFields()[name][1];
  record[name] = values[below(values.size())];
  // The server's ratcheting never forgives a record with an embedded resource.
  if (chance(name == "inner" ? 50 : 4)) record.erase(name);
}

Json CelGenerator::record() {
  Json record = Json::object();
  for (const auto& [name, field] : membersOf(recordFields())) drawField(record, name);
  return record;
}

Json CelGenerator::edited(Json record) {
  for (const auto& [name, field] : membersOf(recordFields())) {
    if (chance(25)) drawField(record, name);
  }
  return record;
}

std::string CelGenerator::expression(char type, int depth) {
  const std::vector<std::string> forms = split(kGrammar.at(type), ';');
  const bool wantsLeaf = depth <= 0;
  std::string form = trim(forms[below(forms.size())]);
  while (wantsLeaf && nextSlot(form, 0) != std::string::npos) form = trim(forms[below(forms.size())]);
  for (std::size_t slot = nextSlot(form, 0); slot != std::string::npos;) {
    const char inner = form[slot + 1];
    const std::string text = expression(inner, depth - 1 - static_cast<int>(below(2)));
    form.replace(slot, 2, inner == 'B' ? "(" + text + ")" : text);
    slot = nextSlot(form, slot + text.size());
  }
  return form;
}

Json CelGenerator::rule(bool mayUseOldSelf) {
  if (mayUseOldSelf && chance(1)) return {{"rule", "!(self != oldSelf)"}};
  if (mayUseOldSelf && chance(1))
    return {{"rule", "oldSelf.optMap(o, self != o).orValue(true)"}, {"optionalOldSelf", true}};
  std::string text = expression('B', 3);
  if (!mayUseOldSelf || chance(70)) return {{"rule", text}};
  const bool isOptional = chance(30);
  const std::string old = isOptional ? "oldSelf.value()." : "oldSelf.";
  for (std::size_t found = text.find("self."); found != std::string::npos;
       found = text.find("self.", found + 1)) {
    if (chance(50)) text.replace(found, 5, old);
  }
  if (!isOptional) return {{"rule", text}};
  return {{"rule", "oldSelf.hasValue() ? (" + text + ") : (" + expression('B', 1) + ")"},
          {"optionalOldSelf", true}};
}

}  // namespace crdsync::test
