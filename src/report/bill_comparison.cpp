#include "report/bill_comparison.h"

#include <algorithm>
#include <ranges>

#include <fmt/ranges.h>

#include "base/finding_words.h"
#include "base/setting.h"
#include "base/text_table.h"
#include "base/units.h"
#include "report/sheet.h"

namespace lowtide {
namespace {

constexpr size_t kChargesShown = 10, kCausesShown = 5, kChargesOnPage = 500, kCausesOnPage = 50;

struct ComparedCharge {
  const BucketComparison* bucket;
  const ChargeComparison* charge;

  std::string name() const { return bucket->bucket.empty() ? "(all of S3)" : bucket->bucket; }
  std::string what() const {
    if (charge->kind == ChargeKind::kStorage) return "Storage in " + charge->storage_class;
    return std::string(Describe(charge->kind));
  }
  double ours() const { return charge->ours.value_or(Billed()).usd; }
  double size() const { return std::max(charge->billed.usd, ours()); }
  double difference() const { return std::abs(charge->billed.usd - ours()); }
};

std::vector<ComparedCharge> ChargesOf(const BillComparison& comparison) {
  std::vector<ComparedCharge> charges;
  for (const BucketComparison& bucket : comparison.buckets) {
    for (const ChargeComparison& charge : bucket.charges) charges.push_back({&bucket, &charge});
  }
  return charges;
}

std::string ComparisonHeadline(const BillComparison& comparison) {
  const double billed = comparison.billed_usd(), explained = comparison.explained_usd();
  std::string text =
      fmt::format("By AWS's bill for {}, S3 costs {} a month. This audit explains {}",
                  FormatDays(comparison.days), FormatUsd(billed), FormatUsd(explained));
  if (billed > 0) text += fmt::format(" ({:.1f}%)", 100 * explained / billed);
  return text + '.';
}

std::string AgreementInWords(const ChargeComparison& charge) {
  switch (charge.agreement()) {
    case Agreement::kAgrees:
      return "agrees";
    case Agreement::kDiffers:
      if (charge.billed.amount <= 0) return "not billed";
      return fmt::format("{:.1f}% {}",
                         100 * std::abs(charge.ours->amount / charge.billed.amount - 1),
                         charge.ours->amount > charge.billed.amount ? "more" : "less");
    case Agreement::kNotMeasured:
      return "not measured";
  }
  return {};
}

/// The dearest, each bucket's together.
Sheet ComparisonSheet(const BillComparison& comparison, size_t most) {
  std::vector<ComparedCharge> charges = ChargesOf(comparison);
  const auto more = std::ssize(charges) - static_cast<int64_t>(std::min(most, charges.size()));
  std::ranges::stable_sort(charges, std::greater(), &ComparedCharge::size);
  double more_billed = 0, more_ours = 0;
  for (const ComparedCharge& each : charges | std::views::drop(std::ssize(charges) - more)) {
    more_billed += each.charge->billed.usd;
    more_ours += each.ours();
  }
  charges.erase(charges.end() - more, charges.end());
  std::ranges::stable_sort(charges, {}, &ComparedCharge::bucket);
  Sheet sheet{{"Bucket", "Charge, a month", ">AWS billed", ">This audit", ""}};
  for (const ComparedCharge& each : charges) {
    sheet.rows.push_back({each.name(), each.what(), each.charge->billed.usd,
                          each.charge->ours ? Sheet::Cell(each.ours()) : Sheet::Cell(),
                          AgreementInWords(*each.charge)});
  }
  if (more > 0)
    sheet.rows.push_back(
        {fmt::format("({})", Counted(more, "more charge")), "", more_billed, more_ours, ""});
  for (const auto& [name, usd] : {std::pair("(buckets not audited)", comparison.other_buckets_usd),
                                  std::pair("(no bucket)", comparison.no_bucket_usd)}) {
    if (usd != 0) sheet.rows.push_back({name, "", usd, "", "not measured"});
  }
  return sheet;
}

/// The largest first.
std::vector<std::string> UnexplainedSentences(const BillComparison& comparison, size_t most) {
  std::multimap<double, std::string, std::greater<>> by_size;
  for (const ComparedCharge& each : ChargesOf(comparison)) {
    if (each.charge->cause.empty() || each.difference() == 0) continue;
    by_size.emplace(
        each.difference(),
        fmt::format(
            "{}, {}: {} {}; {}{}.", each.name(), each.what(), FormatUsd(each.difference()),
            each.ours() > each.charge->billed.usd ? "more than is billed" : "is not explained",
            each.charge->ours ? "probably " : "", each.charge->cause));
  }
  if (const double usd = comparison.other_buckets_usd; usd > 0) {
    by_size.emplace(
        usd, fmt::format("{} is for buckets that were not audited; `lowtide bill` names them.",
                         FormatUsd(usd)));
  }
  if (const double usd = comparison.no_bucket_usd; usd > 0) {
    by_size.emplace(usd, fmt::format("{} is on lines that name no bucket.", FormatUsd(usd)));
  }
  std::vector<std::string> sentences(std::from_range,
                                     by_size | std::views::values | std::views::take(most));
  if (by_size.size() > most) {
    sentences.push_back(fmt::format("{} lists {} more.", Setting::kJson, by_size.size() - most));
  }
  return sentences;
}

std::vector<std::string> ComparisonNotes(const BillComparison& comparison) {
  std::vector<std::string> notes, services;
  services.reserve(comparison.beside_s3.size());
  for (const auto& [service, usd] : comparison.beside_s3) {
    services.push_back(fmt::format("{} {}", Describe(service), FormatUsd(usd)));
  }
  if (!services.empty())
    notes.push_back(fmt::format("Beside S3, a month: {}.", fmt::join(services, ", ")));
  for (const auto& [id, usd] : comparison.bounds) {
    notes.push_back(fmt::format("Fixing \"{}\" could save at most {} of that.", WordsFor(id).title,
                                FormatUsd(usd)));
  }
  notes.emplace_back(
      "Billed storage is that of the bill's last whole day. Both sides are at the bill's rates, "
      "after "
      "discounts and before tax and credits. They agree if they are within 1%.");
  notes.append_range(comparison.notes);
  return notes;
}

Json DaysJson(const DaySpan& days) {
  return {{"first", FormatDate(days.since)},
          {"last", FormatDate(days.until - std::chrono::days(1))}};
}

Json ExplainedJson(double billed, double explained) {
  return {{"billed_usd_per_month", billed},
          {"explained_usd_per_month", explained},
          {"unexplained_usd_per_month", billed - explained}};
}

Json ComparedChargeJson(const ChargeComparison& charge) {
  return {{"charge", Name(charge.kind)},
          {"storage_class", TextOrNull(charge.storage_class)},
          {"status", Name(charge.agreement())},
          {"cause", TextOrNull(charge.cause)},
          {"days", DaysJson(charge.days)},
          {"billed_usd_per_month", charge.billed.usd},
          {"our_usd_per_month", charge.ours ? Json(charge.ours->usd) : Json()},
          {"our_list_usd_per_month", OrNull(charge.list_usd)},
          {"billed_amount", charge.ours ? Json(charge.billed.amount) : Json()},
          {"our_amount", charge.ours ? Json(charge.ours->amount) : Json()}};
}

}  // namespace

Json ToJson(const BillComparison& comparison) {
  Json json = {{"location", comparison.location}, {"days", DaysJson(comparison.days)}};
  json.update(ExplainedJson(comparison.billed_usd(), comparison.explained_usd()));
  json["other_buckets_usd_per_month"] = comparison.other_buckets_usd;
  json["no_bucket_usd_per_month"] = comparison.no_bucket_usd;
  json["beside_s3"] = Json::object();
  for (const auto& [service, usd] : comparison.beside_s3) {
    json["beside_s3"][Name(service)] = {{"usd_per_month", usd}};
  }
  json["notes"] = comparison.notes;
  json["unchecked"] = comparison.unchecked;
  json["buckets"] = Json::array();
  for (const BucketComparison& bucket : comparison.buckets) {
    Json own = {{"bucket", TextOrNull(bucket.bucket)}};
    own.update(ExplainedJson(bucket.billed_usd(), bucket.explained_usd()));
    own["charges"] = Json::array();
    for (const ChargeComparison& charge : bucket.charges)
      own["charges"].push_back(ComparedChargeJson(charge));
    json["buckets"].push_back(std::move(own));
  }
  return json;
}

std::string ToText(const BillComparison& comparison, bool everything) {
  std::string text = Paragraph(ComparisonHeadline(comparison)) +
                     ToText(ComparisonSheet(comparison, everything ? SIZE_MAX : kChargesShown));
  const std::vector<std::string> causes =
      UnexplainedSentences(comparison, everything ? SIZE_MAX : kCausesShown);
  if (!causes.empty()) text += '\n';
  for (const std::string& cause : causes) text += Paragraph(cause, "  - ");
  for (const std::string& gap : comparison.unchecked) text += '\n' + Paragraph(gap, "Incomplete: ");
  return text + '\n' + Paragraph(fmt::format("{}", fmt::join(ComparisonNotes(comparison), " ")));
}

Html ToHtml(const BillComparison& comparison) {
  return Markup("<p>{}</p>{}{}{}{}", ComparisonHeadline(comparison),
                ToHtml(ComparisonSheet(comparison, kChargesOnPage)),
                HtmlParagraphs(UnexplainedSentences(comparison, kCausesOnPage)),
                HtmlParagraphs(comparison.unchecked, "warning"),
                HtmlParagraphs(ComparisonNotes(comparison), "quiet"));
}

}  // namespace lowtide
