#pragma once

#include "reports/model/document.h"

namespace xla_dev {

// GitHub's and GitLab's dialect. It is cut to fit a comment, and what did not pass comes first.
std::string RenderMarkdown(std::vector<Document> documents);

}  // namespace xla_dev
