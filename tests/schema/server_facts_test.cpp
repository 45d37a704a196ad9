#include <gmock/gmock.h>

#include "crds.h"
#include "schema/normalize.h"
#include "server.h"

namespace crdsync::test {
namespace {

constexpr const char* kFormatSamples = R"({
  'bsonobjectid': ['507f1f77bcf86cd799439011', '507f1f77bcf86cd79943901'],
  'byte': ['', 'YQ==', 'YQ', 'YWI=', 'YWJj', 'Y===', 'a-_b', 'YWJj\nYWJj', '===='],
  'cidr': ['10.0.0.0/8', '10.0.0.0/33', '010.0.0.0/08', '::/0', '::1/129', '::ffff:1.2.3.4/120', '10.0.0.0/'],
  'creditcard': ['4111 1111 1111 1111', '4111111111111112', '378282246310005', '0000000000000000', '30569309025904'],
  'date': ['2024-02-29', '2023-02-29', '2024-2-9', '0000-01-01', '2024-13-01'],
  'date-time': ['2024-02-29T10:00:00Z', '2024-02-29t10:00:00.123+02:00', '2024-02-29T24:00:00Z', '2024-02-29T10:00:00',
                '2024-02-29 10:00:00Z', '2024-02-29T23:59:60Z', '2024-02-29T10:00:00,5z', '2024-02-29T10:00:00ZTx'],
  'duration': ['0', '5', '1h30m', '-1.5h', '.5s', '3 days', '2w', '5 parsecs', 'P1D', 'x 5 min y', '1µs', '5mo', '1 H'],
  'email': ['a@b', 'a.b@example.com', 'Ann <a@b.c>', 'a@', '@b', 'a b@c', 'a..b@c', 'ä@ö.de', ' a@b ', 'a@b@c',
            '\'a b\'@c', 'a@[10.0.0.1]', 'a@b (Ann)', '<a@b>', 'a@b, c@d'],
  'hexcolor': ['#fff', 'A0B1C2', '#ffff', '#ggg'],
  'hostname': ['localhost', 'a-b', 'my-host', 'my-host.example.com', 'example.com.', 'a_b.com', '-a.com', 'a.b',
               'a.b1', 'bücher.de', 'a--b.com', 'a-', 'a.xn--p1ai'],
  'ipv4': ['10.0.0.1', '010.0.0.1', '256.0.0.1', '10.0.0', '::ffff:10.0.0.1'],
  'ipv6': ['::', '2001:db8::1', 'fe80::1%eth0', '1:2:3:4:5:6:7:8:9', '00001::', '::ffff:010.0.0.1', '1:2:3:4:5:6:7::'],
  'isbn': ['0-306-40615-2', '978-0-306-40615-7'],
  'isbn10': ['080442957X', '0306406153'],
  'isbn13': ['9780306406158'],
  'mac': ['00:1a:2B:3c:4d:5e', '00-1a-2b-3c-4d-5e-6f-70', '001a.2b3c.4d5e', '00:1a-2b:3c:4d:5e', '001a2b3c4d5e'],
  'password': [],
  'rgbcolor': ['rgb(0, 128,255)', 'rgb(0,0,256)', 'rgb(01,0,0)', 'rgb(0,0)'],
  'ssn': ['123-45-6789', '123456789', '123 45 6789'],
  'uri': ['https://example.com/a?b=%zz#c', '/path', 'path', 'mailto:a@b', 'http://a b/', 'http://a/b c', 'http://a:x/',
          'http://[::1]:80/', 'http://u:p@h', 'http://a/%zz', '*', '//a', 'http://', ':a', 'http://a#b', 'file:/a'],
  'uuid': ['123e4567-e89b-12d3-a456-426614174000', '123E4567E89B12D3A456426614174000'],
  'uuid3': ['123e4567-e89b-32d3-0456-426614174000'],
  'uuid4': ['123e4567-e89b-42d3-a456-426614174000', '123e4567-e89b-42d3-0456-426614174000'],
  'uuid5': ['123e4567-e89b-52d3-b456-426614174000']})";

TEST(Formats, AcceptWhatTheApiServerAccepts) {
  const Json samples = json(kFormatSamples);
  Json properties;
  std::vector<Json> objects;
  for (const auto& format : samples.items()) {
    properties[format.key()] = {{"type", "string"}, {"format", format.key()}};
    for (const Json& texts : samples) {
      for (const Json& text : texts) objects.push_back(widget("w", {{format.key(), text}}));
    }
  }
  properties["int32"] = {{"type", "integer"}, {"format", "int32"}};
  objects.push_back(widget("w", {{"int32", 3'000'000'000}}));
  const Json crd = crdWithFields(properties);
  install({crd});
  const std::vector<Answer> answers = tryCreating(objects);
  const schema::Crd parsed = schema::Crd::parse(crd, liveServer());
  for (std::size_t index = 0; index < objects.size(); ++index) {
    const bool passes = schema::problemsUnder(parsed, objects[index]).empty();
    // What an older server takes beyond that depends on the Go that built it.
    if (!passes && liveServer().minor < kServer.minor) continue;
    EXPECT_EQ(passes, answers[index].object.has_value()) << objects[index]["spec"];
  }
}

TEST(NormalizeCrd, GivesTheSpecThatTheApiServerStores) {
  Json crd = inGroup(crdWithFields(json(R"({
      'a': {'type': 'number', 'minimum': 0.0, 'maximum': 1e3, 'default': 1.0, 'enum': [1.0, 2.5], 'nullable': false,
            'exclusiveMinimum': false, 'description': '', 'format': '', 'title': null, 'allOf': []},
      'b': {'type': 'object', 'properties': {}, 'required': [], 'default': {}, 'x-kubernetes-validations': [],
            'x-kubernetes-embedded-resource': false, 'externalDocs': {'url': ''}},
      'c': {'type': 'array', 'minItems': 0, 'uniqueItems': false, 'default': null, 'example': [],
            'items': {'type': 'boolean', 'default': false, 'anyOf': [{'enum': []}]},
            'x-kubernetes-validations': [{'rule': 'true', 'message': '', 'fieldPath': '', 'reason': null}]},
      'd': {'type': 'object', 'additionalProperties': false, 'x-kubernetes-int-or-string': false},
      'e': {'type': 'integer', 'maximum': 9223372036854775807}})")),
                     "normal.example.com");
  crd["spec"].merge_patch(
      json(R"({'preserveUnknownFields': false, 'names': {'shortNames': [], 'singular': ''},
      'conversion': {'strategy': 'Webhook', 'webhook': {'conversionReviewVersions': ['v1'],
                     'clientConfig': {'caBundle': '', 'service': {'namespace': 'a', 'name': 'b'}}}}})"));
  crd["spec"]["versions"].push_back(versionOf("v2", json("{'type': 'string'}")));
  crd["spec"]["versions"][0].update(
      json(R"({'deprecated': false, 'selectableFields': [], 'deprecationWarning': null,
      'subresources': {'status': {}, 'scale': null},
      'additionalPrinterColumns': [{'name': 'A', 'type': 'number', 'jsonPath': '.spec.a', 'priority': 0}]})"));
  crd["spec"]["versions"][1].erase("storage");
  crd["spec"]["versions"][1]["subresources"] = Json::object();

  const Answer answer = tryCreating({crd}).at(0);
  ASSERT_TRUE(answer.object) << answer.refusal;
  const Json ours = schema::normalizeCrd(crd)["spec"];
  EXPECT_EQ(ours.dump(), schema::normalizeCrd(*answer.object)["spec"].dump());
  EXPECT_EQ(Json::diff(ours, member(*answer.object, "spec")), Json::array());
}

}  // namespace
}  // namespace crdsync::test
