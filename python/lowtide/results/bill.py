"""AWS's bill, alone and beside an audit."""

from lowtide.results.common import Result
from lowtide.results.record import Record


class Cost(Record):
    usd: float


class StorageCost(Cost):
    gb_months: float


class S3Cost(Cost):
    by_charge: dict[str, Cost]
    by_storage_class: dict[str, StorageCost]


class ServiceCost(Cost):
    by_charge: dict[str, Cost]
    caused_by_s3_at_most_usd: float | None


class BilledMonth(Cost):
    month: str
    s3_usd: float
    invoiced: bool | None
    last_day: str | None


class Bill(Result):
    location: str
    files: int
    lines: int
    usd: float
    unblended_usd: float
    has_resource_ids: bool
    notes: list[str]
    months: list[BilledMonth]
    s3: S3Cost
    no_bucket_usd: float
    beside_s3: dict[str, ServiceCost]
    by_service: dict[str, Cost]
    by_bucket: dict[str, S3Cost]


class ComparedCharge(Record):
    charge: str
    storage_class: str | None
    status: str
    cause: str | None
    days: dict[str, str]
    billed_usd_per_month: float
    our_usd_per_month: float | None
    our_list_usd_per_month: float | None
    billed_amount: float | None
    our_amount: float | None


class Explained(Record):
    billed_usd_per_month: float
    explained_usd_per_month: float
    unexplained_usd_per_month: float


class ComparedBucket(Explained):
    bucket: str | None
    charges: list[ComparedCharge]


class MonthlyCost(Record):
    usd_per_month: float


class BillComparison(Explained):
    location: str
    days: dict[str, str]
    other_buckets_usd_per_month: float
    no_bucket_usd_per_month: float
    beside_s3: dict[str, MonthlyCost]
    notes: list[str]
    unchecked: list[str]
    buckets: list[ComparedBucket]
