#pragma once

#include <string>

#include "reports/model/document.h"

namespace xla_dev {

// A document in two parts, with room for pictures between them.
struct DocumentHtml {
  std::string findings;
  std::string details;
};

DocumentHtml RenderHtml(const Document& document);

// "PASS" and so on, in colour. Empty without a verdict.
std::string BadgeHtml(const Document& document);

}  // namespace xla_dev
