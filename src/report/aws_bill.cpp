#include "report/aws_bill.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/setting.h"
#include "base/text_table.h"
#include "base/units.h"
#include "report/html/page.h"
#include "report/sheet.h"

namespace lowtide {
namespace {

constexpr size_t kBilledBucketsShown = 10;
constexpr size_t kBilledBucketsOnPage = 10000;
constexpr std::array kBesideS3 = {BilledService::kEmr, BilledService::kGlue, BilledService::kAthena,
                                  BilledService::kKms, BilledService::kNat};

Json ChargeTotalsJson(const ChargeTotals& totals, bool of_s3) {
  Json json = {{"usd", totals.usd}, {"by_charge", Json::object()}};
  for (const auto& [kind, usd] : totals.by_kind) json["by_charge"][Name(kind)] = {{"usd", usd}};
  if (!of_s3) return json;
  json["by_storage_class"] = Json::object();
  for (const auto& [name, stored] : totals.by_storage_class) {
    json["by_storage_class"][name] = {{"usd", stored.usd}, {"gb_months", stored.amount}};
  }
  return json;
}

/// The keys are known to differ. Adding one by name would search all before it.
void AppendMember(Json& object, const std::string& key, Json value) {
  object.get_ref<Json::object_t&>().emplace_back(key, std::move(value));
}

std::string LastDayOfUsage(const MonthTotals& month) {
  return month.s3_until == std::chrono::sys_days()
             ? ""
             : FormatDate(month.s3_until - std::chrono::days(1));
}

double UsdIn(const MonthTotals& month, BilledService service) {
  return month.by_service.contains(service) ? month.by_service.at(service) : 0;
}

std::optional<bool> IsInvoiced(const AwsBill& bill, BillingMonth month) {
  if (bill.missing_columns.contains(BillColumn::kInvoice)) return std::nullopt;
  return bill.months.at(month);
}

std::string AwsBillHeadline(const AwsBill& bill, const BillTotals& totals) {
  std::string months;
  if (!bill.months.empty()) months = " for " + FormatMonth(bill.months.begin()->first);
  if (bill.months.size() > 1) months += " to " + FormatMonth(bill.months.rbegin()->first);
  return fmt::format("AWS's bill{} is {}, of which S3 is {}.", months, FormatUsd(totals.usd),
                     FormatUsd(totals.Of(BilledService::kS3).usd));
}

Sheet MonthSheet(const AwsBill& bill, const BillTotals& totals) {
  Sheet sheet{{"Month", ">S3", ">All of AWS", "State"}};
  for (const auto& [month, own] : totals.by_month) {
    const std::optional<bool> invoiced = IsInvoiced(bill, month);
    std::string state = !invoiced ? "unknown" : *invoiced ? "invoiced" : "AWS's estimate";
    if (invoiced != true && !LastDayOfUsage(own).empty()) state += ", up to " + LastDayOfUsage(own);
    sheet.rows.push_back(
        {FormatMonth(month), UsdIn(own, BilledService::kS3), own.usd, std::move(state)});
  }
  return sheet;
}

Sheet ChargeSheet(const ChargeTotals& s3) {
  Sheet sheet{{"S3's charge", ">Cost"}};
  for (const auto& [kind, usd] : s3.by_kind) {
    if (kind != ChargeKind::kStorage) {
      sheet.rows.push_back({std::string(Describe(kind)), usd});
      continue;
    }
    for (const auto& [name, stored] : s3.by_storage_class) {
      sheet.rows.push_back({"Storage in " + name, stored.usd});
    }
  }
  return sheet;
}

std::vector<Sheet::Cell> BucketRow(std::string name, const ChargeTotals& totals) {
  const double storage = totals.Of(ChargeKind::kStorage),
               transfer = totals.Of(ChargeKind::kTransfer);
  const double requests = totals.Of(ChargeKind::kPutRequests) + totals.Of(ChargeKind::kGetRequests);
  const double other = totals.usd - storage - requests - transfer;
  return {std::move(name), totals.usd,
          storage,         requests,
          transfer,        std::abs(other) < 1e-12 * std::abs(totals.usd) ? 0.0 : other};
}

Sheet BucketSheet(const BillTotals& totals, size_t most) {
  std::multimap<double, const std::string*, std::greater<>> dearest_first;
  for (const auto& [name, own] : totals.by_bucket) {
    if (!name.empty()) dearest_first.emplace(own.usd, &name);
  }
  Sheet sheet{.headings = {"Bucket", ">Cost", ">Storage", ">Requests", ">Transfer", ">Other"},
              .adds_across = true};
  ChargeTotals rest;
  for (const std::string* name : std::views::values(dearest_first)) {
    const ChargeTotals& own = totals.by_bucket.at(*name);
    if (sheet.rows.size() < most) {
      sheet.rows.push_back(BucketRow(*name, own));
      continue;
    }
    rest.usd += own.usd;
    for (const auto& [kind, usd] : own.by_kind) rest.by_kind[kind] += usd;
  }
  if (const auto more = static_cast<int64_t>(dearest_first.size() - sheet.rows.size()); more > 0) {
    sheet.rows.push_back(BucketRow(fmt::format("({})", Counted(more, "more bucket")), rest));
  }
  if (!sheet.rows.empty() && totals.by_bucket.contains("")) {
    sheet.rows.push_back(BucketRow("(no bucket)", totals.by_bucket.at("")));
  }
  return sheet;
}

Sheet ServiceSheet(const BillTotals& totals) {
  Sheet sheet{{"Other services", ">Cost"}};
  for (const auto& [service, own] : totals.by_service) {
    if (service == BilledService::kS3) continue;
    sheet.rows.push_back({std::string(Describe(service)), own.usd});
  }
  return sheet;
}

Sheet ProductSheet(const BillTotals& totals) {
  std::multimap<double, std::string, std::greater<>> dearest_first;
  for (const auto& [product, usd] : totals.by_product) dearest_first.emplace(usd, product);
  Sheet sheet{{"Product code", ">Cost"}};
  for (const auto& [usd, product] : dearest_first) sheet.rows.push_back({product, usd});
  return sheet;
}

std::vector<std::string> BoundSentences(const BillTotals& totals) {
  constexpr double kLeastShownUsd = 0.01;
  std::vector<std::string> sentences;
  if (totals.kms_by_s3_at_most_usd >= kLeastShownUsd) {
    sentences.push_back(fmt::format(
        "At most {} of KMS's cost is for S3's objects, which an S3 Bucket Key makes nearly free. "
        "`lowtide audit {}` names the buckets that lack one.",
        FormatUsd(totals.kms_by_s3_at_most_usd), Setting::kBill));
  }
  if (const double usd = totals.Of(BilledService::kNat).Of(ChargeKind::kNatBytes);
      usd >= kLeastShownUsd) {
    sentences.push_back(fmt::format(
        "At most {} of the NAT gateways' cost is for bytes to and from S3, which a gateway "
        "endpoint carries for free. The bill does not say where the bytes went, so it may be none.",
        FormatUsd(usd)));
  }
  return sentences;
}

std::string AwsBillSource(const AwsBill& bill, const BillTotals& totals) {
  std::string text = fmt::format("From {} in {} at {}.", Counted(bill.lines, "line"),
                                 Counted(bill.files, "file"), bill.location);
  if (totals.usd == totals.unblended_usd) return text;
  return text + fmt::format(" Costs are after discounts; the unblended cost is {}.",
                            FormatUsd(totals.unblended_usd));
}

}  // namespace

Json ToJson(const AwsBill& bill, const BillTotals& totals) {
  Json months = Json::array(), products = Json::object(), buckets = Json::object(), beside;
  for (const auto& [month, own] : totals.by_month) {
    months.push_back({{"month", FormatMonth(month)},
                      {"usd", own.usd},
                      {"s3_usd", UsdIn(own, BilledService::kS3)},
                      {"invoiced", OrNull(IsInvoiced(bill, month))},
                      {"last_day", TextOrNull(LastDayOfUsage(own))}});
  }
  for (const auto& [product, usd] : totals.by_product)
    AppendMember(products, product, {{"usd", usd}});
  buckets.get_ref<Json::object_t&>().reserve(totals.by_bucket.size());
  for (const auto& [name, own] : totals.by_bucket) {
    if (!name.empty()) AppendMember(buckets, name, ChargeTotalsJson(own, true));
  }
  for (const BilledService service : kBesideS3) {
    beside[Name(service)] = ChargeTotalsJson(totals.Of(service), false);
  }
  beside["kms"]["caused_by_s3_at_most_usd"] = totals.kms_by_s3_at_most_usd;
  beside["nat"]["caused_by_s3_at_most_usd"] =
      totals.Of(BilledService::kNat).Of(ChargeKind::kNatBytes);
  Json json = {{"location", bill.location},
               {"files", bill.files},
               {"lines", bill.lines},
               {"usd", totals.usd},
               {"unblended_usd", totals.unblended_usd},
               {"has_resource_ids", bill.has_resource_ids()},
               {"notes", bill.notes},
               {"months", std::move(months)},
               {"s3", ChargeTotalsJson(totals.Of(BilledService::kS3), true)},
               {"no_bucket_usd", totals.by_bucket.contains("") ? totals.by_bucket.at("").usd : 0.0},
               {"beside_s3", std::move(beside)},
               {"by_service", std::move(products)}};
  json["by_bucket"] = std::move(buckets);
  return json;
}

std::string ToText(const AwsBill& bill, const BillTotals& totals, bool everything) {
  std::string text = Paragraph(AwsBillHeadline(bill, totals)) + ToText(MonthSheet(bill, totals)) +
                     ToText(ChargeSheet(totals.Of(BilledService::kS3))) +
                     ToText(BucketSheet(totals, everything ? SIZE_MAX : kBilledBucketsShown)) +
                     ToText(ServiceSheet(totals)) +
                     (everything ? ToText(ProductSheet(totals)) : "");
  for (const std::string& sentence : BoundSentences(totals)) text += '\n' + Paragraph(sentence);
  text += '\n' + Paragraph(AwsBillSource(bill, totals));
  for (const std::string& note : bill.notes) text += Paragraph(note, "Note: ");
  return text;
}

std::string ToHtml(const AwsBill& bill, const BillTotals& totals) {
  Html body = Markup(
      R"(<header><p class="brand"><b>lowtide</b> cost report</p><h1>{}</h1><p class="quiet">{}</p>{}</header>)",
      AwsBillHeadline(bill, totals), AwsBillSource(bill, totals),
      HtmlParagraphs(bill.notes, "warning"));
  const auto add = [&](std::string_view heading, const Sheet& sheet, const Html& after = {}) {
    if (sheet.rows.empty()) return;
    body += Markup("<section><h2>{}</h2>{}{}</section>", heading, ToHtml(sheet), after);
  };
  add("By month", MonthSheet(bill, totals));
  add("What S3 charged for", ChargeSheet(totals.Of(BilledService::kS3)));
  add("S3 by bucket", BucketSheet(totals, kBilledBucketsOnPage));
  add("Other services", ServiceSheet(totals), HtmlParagraphs(BoundSentences(totals)));
  add("All of AWS by product", ProductSheet(totals));
  return WholePage("AWS's bill", body);
}

}  // namespace lowtide
