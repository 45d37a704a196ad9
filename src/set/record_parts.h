#pragma once

#include "kube/writer.h"
#include "set/context.h"
#include "set/record.h"

// The ConfigMaps that hold a large record's list of objects. A part that is missing reads as empty, which the
// record's digest then shows.
namespace crdsync {

/// Of our own set, with the right to get ConfigMaps.
Record::Parts getRecordParts(const Context& context, const Record::PartsIndex& index);
/// Of any set, with the right to list them.
Record::Parts listRecordParts(const Context& context, const SetId& set, const Record::PartsIndex& index);

/// Fills a slot. `beforeOverwriting` throws if the slot may have come into use since it was chosen.
void writeRecordParts(const Context& context, kube::Writer& writer, const std::string& slot,
                      const Record::Parts& parts, const std::function<void()>& beforeOverwriting);
/// Deletes those of both slots.
void removeRecordParts(const Context& context, kube::Writer& writer);

}  // namespace crdsync
