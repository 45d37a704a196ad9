#include "cel/expectations.h"

namespace crdsync::cel {
namespace {

TEST(Strings, CountCharactersAndHandleEmptyArguments) {
  expectTrue({"'añb'.split('') == ['a', 'ñ', 'b']", "'añb'.split('', 2) == ['a', 'ñb']", "''.split('') == []",
              "''.split(',') == ['']", "'a,b,'.split(',') == ['a', 'b', '']", "'a,b'.split(',', 0) == []",
              "'añ'.replace('', '-') == '-a-ñ-'", "'aaa'.replace('a', 'b', 2) == 'bba'",
              "'añ'.charAt(2) == ''", "''.indexOf('a') == -1", "'ab'.lastIndexOf('b', 2) == -1",
              "'Añ'.upperAscii() == 'Añ'", R"('\u00a0 a b\u3000'.trim() == 'a b')",
              "['a', 'b'].join('ñ') == 'añb'"});
  expectErrors({"'añ'.charAt(3) == ''", "'añ'.substring(1, 3) == ''", "'a'.indexOf('a', -1) == 0"});
}

TEST(Strings, FormatAsKubernetesDoes) {
  expectTrue({"'%.2f'.format([-1234567.891]) == '-1,234,567.89'", "'%x %o'.format([-255, 8u]) == '-ff 10'",
              "'%e'.format([0.015]) == '1.500000×10⁻⁰²'", R"('%s'.format([['a\n\x01']]) == r'["a\n\x01"]')",
              R"('%s'.format([{'b': 1, 'a': 2}]) == '{"a":2, "b":1}')"});
  expectErrors({"('%' + 'f').format([1]) == ''", "('a' + '%').format([1]) == ''"});
}

TEST(Lists, OfKubernetes) {
  expectTrue({"[1, 1, 2].isSorted()", "!['b', 'a'].isSorted()", "[1, 3].sum() == 4",
              "[0.5, 1.0].sum() == 1.5", "[duration('1m'), duration('1s')].sum() == duration('61s')",
              "[2, 1, 3].min() == 1", "['a', 'c', 'b'].max() == 'c'", "[1, 2, 2].indexOf(2) == 1",
              "[1, 2, 2].lastIndexOf(2) == 2", "[1].indexOf(3) == -1"});
  expectErrors({"[1].filter(x, false).min() == 0", "[9223372036854775807, 1].sum() == 0"});
}

TEST(Lists, AnEmptySumTakesTheTypeThatItIsUsedWith) {
  expectTrue({"[1].filter(x, false).sum() + 1 == 1", "[1.0].filter(x, false).sum() + 1.5 == 1.5",
              "[duration('1s')].filter(x, false).sum() < duration('1h')",
              "[duration('1s')].filter(x, false).sum().getHours() == 0"});
  expectUndecided({"type([1.0].filter(x, false).sum()) == double"});
}

TEST(Lists, OfCelGo) {
  expectTrue({"[1, 2, 3].slice(1, 3) == [2, 3]", "[[1], [2, 3]].flatten() == [1, 2, 3]",
              "[[[1]], [[2]]].flatten() == [[1], [2]]", "[[[1]], [[2]]].flatten(2) == [1, 2]",
              "[2, 1, 2].distinct() == [2, 1]", "[1, 2].reverse() == [2, 1]", "lists.range(3) == [0, 1, 2]",
              "['b', 'c', 'a'].sort() == ['a', 'b', 'c']",
              "['ccc', 'a', 'bb'].sortBy(s, s.size()) == ['a', 'bb', 'ccc']", "[1, 2].first().value() == 1",
              "[1, 2].last().value() == 2", "![].last().hasValue()",
              "optional.unwrap([optional.of(1), optional.none()]) == [1]",
              "[optional.of(1)].unwrapOpt() == [1]"});
  expectErrors({"[1].slice(0, 2) == []", "[1].slice(1, 0) == []", "[[1]].flatten(-1) == []",
                "[dyn(1), dyn(2.0)].sort() == []", "[[1], [2]].sort() == []"});
}

TEST(Sets, IgnoreOrderAndRepeats) {
  expectTrue({"sets.contains([1, 2, 3], [3, 1, 1])", "!sets.contains([1], [1, 2])", "sets.contains([1], [])",
              "sets.equivalent([1, 2], [2, 1, 1])", "!sets.equivalent([1, 2], [1])",
              "sets.intersects([1, 2], [2, 3])", "!sets.intersects([1], [])",
              "sets.contains([dyn(1)], [dyn(1.0)])"});
}

TEST(Regex, FindsMatchesAsGoDoes) {
  expectTrue(
      {"'ab 12 345'.find('[0-9]+') == '12'", "'ab'.find('[0-9]+') == ''",
       "'1 22 3'.findAll('[0-9]+') == ['1', '22', '3']", "'1 22 3'.findAll('[0-9]+', 2) == ['1', '22']",
       "'1'.findAll('1', 0) == []", "'añaab'.findAll('a*') == ['a', 'aa', '']", "'aa'.findAll('^a') == ['a']",
       "''.findAll('') == ['']", "'ab'.matches('(?<first>a)b')", "['^a', 'b$'].all(p, 'ab'.matches(p))"});
  expectErrors({"['('].all(p, 'a'.find(p) == '')"});
}

TEST(Urls, AreAbsoluteOrAnAbsolutePath) {
  expectTrue({"isURL('https://example.com')", "isURL('/path')", "isURL('mailto:a@b')", "isURL('*')",
              "!isURL('')", "!isURL('../a')", "!isURL('example.com')", "!isURL('https://a:b:c/')",
              "!isURL('https://a b/')", "!isURL('https://a/%zz')", "!isURL('https://a#b')",
              "!isURL('https://[nope]/')"});
  expectErrors({"url('a/b').getHost() == ''", "url('/a?b#%').getHost() == ''"});
}

TEST(Urls, GiveTheirParts) {
  expectTrue({"url('HTTPS://u:p@Example.com:80/a').getScheme() == 'https'",
              "url('https://u:p@Example.com:80/a').getHost() == 'Example.com:80'",
              "url('https://[::1]:80/').getHostname() == '::1'", "url('https://[::1]:80/').getPort() == '80'",
              "url('https://[::1]/').getPort() == ''", "url('//a/b').getHost() == 'a'",
              "url('https://a/b c/ñ#d').getEscapedPath() == '/b%20c/%C3%B1'",
              "url('/a%2fb').getEscapedPath() == '/a%2fb'",
              "url('/?a=1&b=x+y&a=%32&c;d&e').getQuery() == {'a': ['1', '2'], 'b': ['x y'], 'e': ['']}",
              "url('https://a/b c') == url('https://a/b%20c')", "url('https://a') != url('https://a/')"});
}

TEST(Quantities, CompareExactly) {
  expectTrue({"quantity('1Ki') == quantity('1024')", "quantity('0.2G') == quantity('200M')",
              "quantity('50M').compareTo(quantity('50Mi')) == -1",
              "quantity('-1').isLessThan(quantity('1n'))",
              "quantity('1e99').isGreaterThan(quantity('99999999999999999999999E'))",
              "quantity('0.1n') == quantity('1n')", "quantity('9Ei') == quantity('9223372036854775807')",
              "quantity('1k').add(quantity('1m')).sub(1001) == quantity('-999m')",
              "sign(quantity('-1m')) == -1", "quantity('1.5k').asApproximateFloat() == 1500.0",
              "isQuantity('1.G')", "isQuantity('Mi')", "!isQuantity('')", "!isQuantity('1K')",
              "!isQuantity('1 Mi')", "!isQuantity('1e')", "!isQuantity('1.2.3')"});
  expectErrors({"quantity('1MB').isInteger()"});
  expectErrors({"quantity('2') == quantity('1').add(1)"});
  expectUndecided({"quantity('1e99999').add(1).isInteger()"});
}

TEST(Quantities, AreIntegersOnlyIfTheServerStoresThemSo) {
  expectTrue({"quantity('1.5k').asInteger() == 1500", "quantity('2Gi').asInteger() == 2147483648",
              "!quantity('1.0').isInteger()", "!quantity('1000m').isInteger()",
              "!quantity('1.5Gi').isInteger()", "!quantity('1Pi').isInteger()",
              "!quantity('10E').isInteger()", "quantity('0m').add(1).isInteger()",
              "!quantity('9E').add(quantity('999999999999999999')).isInteger()"});
  expectErrors({"quantity('1m').asInteger() == 0"});
}

TEST(Addresses, AreStrict) {
  expectTrue({"isIP('1.2.3.4')", "isIP('::1')", "!isIP('01.2.3.4')", "!isIP('1.2.3')",
              "!isIP('fe80::1%eth0')", "!isIP('::ffff:1.2.3.4')", "ip('1.2.3.4').family() == 4",
              "ip('::').family() == 6", "ip.isCanonical('2001:db8::1')", "!ip.isCanonical('2001:DB8::1')",
              "string(ip('::1.2.3.4')) == '::102:304'", "ip('0::1') == ip('::1')",
              "type(ip('::1')) == net.IP"});
  expectErrors({"ip('1.2.3.256').family() == 4", "ip.isCanonical('x')"});
}

TEST(Addresses, HaveClasses) {
  expectTrue({"ip('0.0.0.0').isUnspecified()", "!ip('::1').isUnspecified()", "ip('127.9.9.9').isLoopback()",
              "ip('ff12::1').isLinkLocalMulticast()", "!ip('ff05::1').isLinkLocalMulticast()",
              "!ip('224.0.1.1').isLinkLocalMulticast()", "ip('febf::1').isLinkLocalUnicast()",
              "ip('10.0.0.1').isGlobalUnicast()", "!ip('255.255.255.255').isGlobalUnicast()",
              "!ip('ff00::1').isGlobalUnicast()"});
}

TEST(Ranges, ContainAddressesAndRanges) {
  expectTrue(
      {"isCIDR('10.0.0.1/8')", "!isCIDR('10.0.0.0/33')", "!isCIDR('10.0.0.0/08')", "!isCIDR('10.0.0.0')",
       "cidr('10.0.0.0/9').containsIP('10.127.0.1')", "!cidr('10.0.0.0/9').containsIP(ip('10.128.0.1'))",
       "!cidr('::/0').containsIP('1.2.3.4')", "cidr('10.0.0.0/8').containsCIDR('10.1.0.0/16')",
       "!cidr('10.0.0.0/16').containsCIDR(cidr('10.0.0.0/8'))", "cidr('10.1.2.3/8').ip() == ip('10.1.2.3')",
       "string(cidr('10.255.2.3/9').masked()) == '10.128.0.0/9'", "cidr('10.0.0.1/8') != cidr('10.0.0.0/8')",
       "cidr('::1/64').prefixLength() == 64"});
  expectErrors({"cidr('10.0.0.0/8').containsIP('x')", "cidr('::ffff:1.2.3.4/128').prefixLength() > 0"});
}

TEST(Formats, GiveNothingForAValidString) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"dns1123Label", "1-a", "a.b"},
      {"dns1123Subdomain", "a.b", "a..b"},
      {"dns1035Label", "a-1", "1-a"},
      {"dns1123LabelPrefix", "a-", "-a"},
      {"dns1123SubdomainPrefix", "a.b-", "a."},
      {"dns1035LabelPrefix", "ab-", "1a-"},
      {"qualifiedName", "a.b/C_d", "a/b/c"},
      {"labelValue", "", "a/b"},
      {"uri", "https://a", "a"},
      {"uuid", "123e4567-e89b-12d3-a456-426614174000", "123"},
      {"byte", "aGk=", "aGk"},
      {"date", "2024-02-29", "2023-02-29"},
      {"datetime", "2024-02-29t10:00:00z", "2024-02-29"},
  };
  for (const auto& [name, good, bad] : cases) {
    expectTrue({"format." + name + "().validate('" + good + "') == optional.none()",
                "format.named('" + name + "').value().validate('" + bad + "').value().size() == 1"});
  }
  expectTrue({"!format.named('email').hasValue()", "format.qualifiedName().validate('/').value().size() == 3",
              "format.named('uri').value() == format.uri()", "format.uri() != format.uuid()"});
  expectUndecided({"format.uuid().validate('').value()[0].contains('UUID')"});
}

TEST(Semver, IsStrictUnlessNormalized) {
  expectTrue({"isSemver('1.2.3-rc.1+b.01')", "!isSemver('v1.2.3')", "!isSemver('1.2')", "!isSemver('01.2.3')",
              "!isSemver('1.2.3-01')", "!isSemver('1.2.3-')", "semver('v01.02', true) == semver('1.2.0')",
              "semver('1.2.00-a', true) == semver('1.2.0-a')", "!isSemver('1.2-a', true)",
              "!isSemver('', true)", "semver('1.2.3').major() == 1", "semver('1.2.3').minor() == 2",
              "semver('1.2.3').patch() == 3"});
  expectErrors({"semver('1').major() == 1"});
}

TEST(Semver, OrdersPreReleases) {
  expectTrue(
      {"semver('1.10.0').isGreaterThan(semver('1.9.0'))", "semver('1.0.0-rc').isLessThan(semver('1.0.0'))",
       "semver('1.0.0-a.2').isLessThan(semver('1.0.0-a.10'))",
       "semver('1.0.0-9').isLessThan(semver('1.0.0-a'))",
       "semver('1.0.0-a').compareTo(semver('1.0.0-a.1')) == -1", "semver('1.0.0+a') == semver('1.0.0+b')"});
}

}  // namespace
}  // namespace crdsync::cel
