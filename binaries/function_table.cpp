#include "binaries/function_table.hpp"

namespace cuwhy {
namespace {

constexpr const char* kWhat = "the unwinding table";
// Version 1, then the encodings: a relative pointer, a 32-bit count, and 32-bit offsets from the table's start.
constexpr std::uint32_t kUsualForm = 0x3b031b01;

struct TableHeader {
  std::uint32_t form;
  std::int32_t records;
  std::uint32_t count;
};

struct Row {
  std::int32_t function;
  std::int32_t record;
};

struct Record {
  std::uint32_t length;
  std::uint32_t common_part;
  std::int32_t function;  // relative to this field
  std::uint32_t size;
};

}  // namespace

FunctionTable::FunctionTable(const ElfFile& file) : file_(&file) {
  const auto* segment = file.segment(PT_GNU_EH_FRAME);
  if (!segment) return;
  const Bytes table = file.contents(*segment);
  if (table.size() < sizeof(TableHeader)) return;
  const auto header = read_at<TableHeader>(table, 0, kWhat);
  if (header.form != kUsualForm) return;
  base_ = segment->p_vaddr;
  rows_ = slice(table, sizeof header, header.count * kRowSize, kWhat);
}

FunctionCode FunctionTable::operator[](std::size_t index) const {
  const auto row = read_at<Row>(rows_, index * kRowSize, kWhat);
  const std::uint64_t address = base_ + row.function;
  const std::uint64_t record_address = base_ + row.record;
  const Bytes record_bytes = file_->from_address(record_address);
  if (record_bytes.size() < sizeof(Record)) return {address, {}};
  const auto record = read_at<Record>(record_bytes, 0, kWhat);
  const Bytes code = file_->from_address(address);
  // A record in any other encoding does not lead back to its function.
  const bool agrees = record_address + offsetof(Record, function) + record.function == address;
  return {address, agrees && record.size <= code.size() ? code.first(record.size) : Bytes()};
}

}  // namespace cuwhy
