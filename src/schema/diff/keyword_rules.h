#pragma once

#include <string>
#include <vector>

#include "schema/diff/change.h"
#include "schema/server_version.h"

namespace crdsync::schema {

/// Compares the keywords that constrain one value by themselves, with no schema nested in them.
void compareKeywords(const Json& before, const Json& after, const FieldPath& path, ServerVersion server,
                     std::vector<Change>& changes);

/// Whether compareKeywords covers `keyword`.
bool hasKeywordRule(std::string_view keyword);

}  // namespace crdsync::schema
