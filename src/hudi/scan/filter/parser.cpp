#include "hudi/scan/filter/parser.h"

#include <algorithm>
#include <array>

#include <arrow/api.h>

#include "base/text.h"
#include "codec/spark_type.h"
#include "hudi/scan/filter/column_names.h"
#include "hudi/scan/filter/evaluate.h"
#include "hudi/scan/filter/literal.h"
#include "hudi/scan/filter/tokens.h"

namespace lowtide {
namespace {

using Kind = FilterToken::Kind;
using Op = Filter::Op;

struct Comparison {
  std::string_view symbol;
  Op op;
  Op mirrored;
  bool negated = false;
};

constexpr std::array<Comparison, 8> kComparisons = {{
    {"=", Op::kIn, Op::kIn},
    {"==", Op::kIn, Op::kIn},
    {"!=", Op::kIn, Op::kIn, true},
    {"<>", Op::kIn, Op::kIn, true},
    {"<", Op::kLess, Op::kGreater},
    {"<=", Op::kLessEqual, Op::kGreaterEqual},
    {">", Op::kGreater, Op::kLess},
    {">=", Op::kGreaterEqual, Op::kLessEqual},
}};
constexpr const Comparison& kEqual = kComparisons[0];
constexpr const Comparison& kAtMost = kComparisons[5];
constexpr const Comparison& kAtLeast = kComparisons[7];
constexpr std::array<std::string_view, 7> kReserved = {"and", "or",      "not", "in",
                                                       "is",  "between", "like"};

/// One side of a comparison.
struct Operand {
  size_t offset = 0;
  std::optional<ColumnRef> column;
  Literal literal;
};

Filter NegatedIf(bool negated, Filter filter) {
  return negated ? Filter::Not(std::move(filter)) : filter;
}

/// As in `1 = 1`, with which generated conditions often start.
Result<Filter> CompareLiterals(const Literal& left, Op op, const Literal& right) {
  if (left.kind == Literal::Kind::kNull) return Filter{Op::kUnknown};
  const bool text = left.kind == Literal::Kind::kText;
  const ColumnRef column{left.text,
                         {},
                         text                                   ? arrow::utf8()
                         : left.kind == Literal::Kind::kBoolean ? arrow::boolean()
                                                                : arrow::decimal128(38, 18)};
  const Filter own = LT_TRY(Compare(column, Op::kIn, left));
  if (own.values.empty()) return Fail(ErrorKind::kInvalid, "one side must be a column");
  const Outcomes outcomes = OutcomesOf(LT_TRY(Compare(column, op, right)), [&](const ColumnRef&) {
    return ValueRange::Only(own.values[0]);
  });
  return Filter{outcomes.may_be_true ? Op::kAnd : outcomes.may_be_false ? Op::kOr : Op::kUnknown};
}

/// condition := term {or term}; term := factor {and factor};
/// factor := not factor | ( condition ) | test
class Parser {
 public:
  Parser(std::string_view text, std::vector<FilterToken> tokens, const arrow::Schema& schema)
      : text_(text), tokens_(std::move(tokens)), schema_(schema) {}

  Result<Filter> Whole() {
    Filter filter = LT_TRY(Condition(0));
    if (Peek().kind != Kind::kEnd) return Expected("and, or, or the end");
    return filter;
  }

 private:
  const FilterToken& Peek(size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  bool Accept(std::string_view word) {
    if (!Peek().Is(word)) return false;
    ++next_;
    return true;
  }
  std::unexpected<Error> Expected(std::string_view what) const {
    return MistakeAt(text_, Peek().offset, fmt::format("expected {}", what));
  }
  Result<> Require(std::string_view word) {
    if (!Accept(word)) return Expected(fmt::format("'{}'", word));
    return {};
  }
  Result<Filter> Located(size_t offset, Result<Filter> result) const {
    if (!result) return MistakeAt(text_, offset, result.error().message);
    return result;
  }

  Result<Filter> Condition(int depth) {
    std::vector<Filter> terms;
    do {
      std::vector<Filter> factors;
      do {
        factors.push_back(LT_TRY(Factor(depth)));
      } while (Accept("and"));
      terms.push_back(Filter::All(std::move(factors)));
    } while (Accept("or"));
    return Filter::Any(std::move(terms));
  }

  Result<Filter> Factor(int depth) {
    if (depth > kMaxFilterDepth) {
      return MistakeAt(text_, Peek().offset,
                       fmt::format("conditions nest at most {} deep", kMaxFilterDepth));
    }
    if (Accept("not")) return Filter::Not(LT_TRY(Factor(depth + 1)));
    if (!Accept("(")) return Test();
    Filter inner = LT_TRY(Condition(depth + 1));
    LT_TRY(Require(")"));
    return inner;
  }

  Result<Filter> Test() {
    const Operand left = LT_TRY(ReadOperand());
    for (const Comparison& comparison : kComparisons) {
      if (Accept(comparison.symbol)) return CompareWithNext(left, comparison);
    }
    if (Accept("is")) return IsNull(left);
    const bool negated = Accept("not");
    if (Accept("in")) return NegatedIf(negated, LT_TRY(In(left)));
    if (Accept("between")) return NegatedIf(negated, LT_TRY(Between(left)));
    if (Accept("like")) return NegatedIf(negated, LT_TRY(Like(left)));
    if (negated) return Expected("in, between or like");

    const bool boolean = left.column ? left.column->type->id() == arrow::Type::BOOL
                                     : left.literal.kind == Literal::Kind::kBoolean ||
                                           left.literal.kind == Literal::Kind::kNull;
    if (!boolean) return Expected("=, !=, <, <=, >, >=, in, between, like or is");
    return Compared(left, kEqual, {left.offset, {}, {Literal::Kind::kBoolean, "true"}});
  }

  Result<Filter> IsNull(const Operand& left) {
    const bool negated = Accept("not");
    LT_TRY(Require("null"));
    if (left.column) return NegatedIf(negated, {.op = Op::kIsNull, .column = *left.column});
    return Filter{(left.literal.kind == Literal::Kind::kNull) != negated ? Op::kAnd : Op::kOr};
  }

  Result<Filter> In(const Operand& left) {
    LT_TRY(Require("("));
    std::vector<ColumnValue> values;
    std::vector<Filter> others;
    do {
      Filter equal = LT_TRY(CompareWithNext(left, kEqual));
      if (left.column && equal.op == Op::kIn && !equal.other) {
        values.append_range(equal.values);
      } else {
        others.push_back(std::move(equal));
      }
    } while (Accept(","));
    LT_TRY(Require(")"));
    if (left.column && IsFlat(*left.column->type)) {
      others.push_back(Filter::In(*left.column, std::move(values)));
    }
    return Filter::Any(std::move(others));
  }

  Result<Filter> Between(const Operand& left) {
    std::vector<Filter> bounds;
    bounds.push_back(LT_TRY(CompareWithNext(left, kAtLeast)));
    LT_TRY(Require("and"));
    bounds.push_back(LT_TRY(CompareWithNext(left, kAtMost)));
    return Filter::All(std::move(bounds));
  }

  Result<Filter> Like(const Operand& left) {
    if (!left.column || left.column->type->id() != arrow::Type::STRING) {
      return MistakeAt(text_, left.offset, "like needs a column of text");
    }
    if (Peek().kind != Kind::kText) return Expected("a pattern in single quotes, such as 'ord-%'");
    const FilterToken& pattern = tokens_[next_++];
    const bool plain = pattern.text.find_first_of("%_\\") == std::string::npos;
    return Checked(
        pattern.offset,
        {.op = plain ? Op::kIn : Op::kLike, .column = *left.column, .values = {pattern.text}});
  }

  Result<Filter> CompareWithNext(const Operand& left, const Comparison& comparison) {
    const Operand right = LT_TRY(ReadOperand(left.column.has_value()));
    return NegatedIf(comparison.negated, LT_TRY(Compared(left, comparison, right)));
  }

  Result<Filter> Compared(const Operand& left, const Comparison& how, const Operand& right) const {
    if (left.column && right.column) {
      return Checked(right.offset, {.op = how.op, .column = *left.column, .other = right.column});
    }
    if (left.column) return Located(right.offset, Compare(*left.column, how.op, right.literal));
    if (right.column)
      return Located(left.offset, Compare(*right.column, how.mirrored, left.literal));
    return Located(right.offset, CompareLiterals(left.literal, how.op, right.literal));
  }

  /// Asks Arrow now whether it can evaluate `test`, while its position is at hand. With no row at
  /// all it would not compile a pattern.
  Result<Filter> Checked(size_t offset, Filter test) const {
    arrow::ArrayVector nulls;
    for (const auto& field : schema_.fields()) {
      nulls.push_back(LT_ARROW(arrow::MakeArrayOfNull(field->type(), 1)));
    }
    const BatchPtr row = arrow::RecordBatch::Make(arrow::schema(schema_.fields()), 1, nulls);
    const Result<ArrayPtr> tried = Evaluate(test, *row);
    if (tried) return test;
    if (!test.other) return MistakeAt(text_, offset, tried.error().message);
    return MistakeAt(text_, offset,
                     fmt::format("{} ({}) cannot be compared with {} ({})", test.column.name,
                                 SparkTypeName(*test.column.type), test.other->name,
                                 SparkTypeName(*test.other->type)));
  }

  Result<Operand> ReadOperand(bool value_is_likely = false) {
    if ((Peek().Is("date") || Peek().Is("timestamp")) && Peek(1).kind == Kind::kText) ++next_;
    const FilterToken& token = Peek();
    Operand operand{token.offset};
    if (token.kind == Kind::kText) {
      operand.literal = {Literal::Kind::kText, token.text};
    } else if (token.kind == Kind::kNumber) {
      operand.literal = {Literal::Kind::kNumber, token.text};
    } else if (token.Is("true") || token.Is("false")) {
      operand.literal = {Literal::Kind::kBoolean, Lower(token.text)};
    } else if (!token.Is("null")) {
      operand.column = LT_TRY(ReadColumn(value_is_likely));
      return operand;
    }
    ++next_;
    return operand;
  }

  Result<ColumnRef> ReadColumn(bool value_is_likely) {
    ColumnRef column;
    do {
      const FilterToken& token = Peek();
      const bool name =
          token.kind == Kind::kWord && !std::ranges::contains(kReserved, Lower(token.text));
      if (!name && token.kind != Kind::kQuotedName) return Expected("a column or a value");
      if (token.kind == Kind::kWord && Peek(1).Is("(")) {
        return MistakeAt(text_, token.offset, "functions are not supported");
      }
      if (column.type && column.type->id() != arrow::Type::STRUCT) {
        return MistakeAt(text_, token.offset, column.name + " is not a struct");
      }
      const arrow::FieldVector& fields = column.type ? column.type->fields() : schema_.fields();
      const Result<int> index = FindColumn(fields, token.text);
      if (!index) {
        return MistakeAt(
            text_, token.offset,
            index.error().message + (value_is_likely ? " (text goes in single quotes)" : ""));
      }
      const std::shared_ptr<arrow::Field> field = fields[*index];
      if (!column.type) column.root = field->name();
      column.name += (column.type ? "." : "") + field->name();
      column.type = field->type();
      ++next_;
    } while (Accept("."));
    return column;
  }

  std::string_view text_;
  std::vector<FilterToken> tokens_;
  const arrow::Schema& schema_;
  size_t next_ = 0;
};

}  // namespace

Result<Filter> ParseFilter(std::string_view text, const arrow::Schema& schema) {
  return Parser(text, LT_TRY(SplitFilter(text)), schema).Whole();
}

}  // namespace lowtide
