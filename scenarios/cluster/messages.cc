#include "scenarios/cluster/meeting.h"
#include "scenarios/worker/messages_json.h"

namespace xla_dev {

XLA_DEV_FIELDS(Greeting, nonce, ranks, host, purpose, devices, seen, session, error)

}  // namespace xla_dev

XLA_DEV_MESSAGE(xla_dev::Greeting);
