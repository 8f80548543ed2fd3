#include "kernels/cuda/uploads.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace tracegap::kernels {
namespace {

std::size_t sectors_in(std::span<const std::byte> bytes) {
  return (bytes.size() + sizeof(Sector) - 1) / sizeof(Sector);
}

/// The last sector is filled up with zeros.
template <class Visit>
void for_each_sector(std::span<const std::byte> bytes, Visit visit) {
  const std::size_t whole = bytes.size() / sizeof(Sector);
  for (std::size_t index = 0; index < whole; ++index) {
    Sector sector;
    std::memcpy(&sector, &bytes[index * sizeof(Sector)], sizeof(Sector));
    visit(index, sector);
  }
  if (whole == sectors_in(bytes)) return;
  Sector last{};
  std::memcpy(&last, &bytes[whole * sizeof(Sector)], bytes.size() % sizeof(Sector));
  visit(whole, last);
}

}  // namespace

Outbox::Outbox(Gpu& gpu, std::size_t bytes, std::function<void()> on_full)
    : buffer_(gpu.take(Memory::kPinned, bytes)),
      room_(bytes / (sizeof(Sector) + sizeof(void*))),
      sectors_(static_cast<Sector*>(buffer_.get())),
      targets_(reinterpret_cast<Cell**>(sectors_ + room_)),
      on_full_(std::move(on_full)) {}

void Outbox::post(const Sector& sector, Sector* target) {
  if (size_ != 0 && targets_[size_ - 1] == target->cells) return;
  if (size_ == room_) on_full_();
  sectors_[size_] = sector;
  targets_[size_++] = reinterpret_cast<Cell*>(target);
}

void Outbox::hand_to(Part& part) {
  part.changes = reinterpret_cast<const Cell*>(sectors_);
  part.targets = targets_;
  part.changed_cells = static_cast<u32>(std::exchange(size_, 0)) * Sector::kCells;
}

// Buffers double, so all that is sent again on moving adds up to less than the last one.
void Mirror::send_changes(std::span<const std::byte> bytes, Gpu& gpu, Outbox& outbox) {
  std::size_t known = sent_.size();
  if (bytes.size() > bytes_of(buffer_)) {
    buffer_.reset();
    buffer_ = gpu.take(Memory::kDevice, bytes.size());
    known = 0;
  }
  sent_.resize(std::max(known, sectors_in(bytes)));
  auto* const copy = static_cast<Sector*>(buffer_.get());
  for_each_sector(bytes, [&](std::size_t index, const Sector& sector) {
    if (index < known && std::memcmp(&sent_[index], &sector, sizeof(Sector)) == 0) return;
    sent_[index] = sector;
    outbox.post(sector, copy + index);
  });
}

void Mirror::send_all(std::span<const std::byte> bytes, Gpu& gpu, Outbox& outbox) {
  buffer_.reset();
  buffer_ = gpu.take(Memory::kDevice, bytes.size());
  send(bytes, 0, bytes.size(), outbox);
}

void Mirror::send(std::span<const std::byte> bytes, std::size_t begin, std::size_t end,
                  Outbox& outbox) {
  const std::size_t first = begin / sizeof(Sector);
  const std::size_t whole_bytes = sectors_in(bytes.first(end)) * sizeof(Sector);
  auto* const copy = static_cast<Sector*>(buffer_.get()) + first;
  for_each_sector(
      bytes.first(std::min(whole_bytes, bytes.size())).subspan(first * sizeof(Sector)),
      [&](std::size_t index, const Sector& sector) { outbox.post(sector, copy + index); });
}

}  // namespace tracegap::kernels
