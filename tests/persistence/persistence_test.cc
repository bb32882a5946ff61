#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "io/sim/clock.h"
#include "io/sim/disk.h"
#include "io/sim/scheduler.h"
#include "io/try.h"
#include "persistence/storage.h"

namespace cairn::persistence {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kFirstLog = "/a/log-000000000001";

class StorageTest : public testing::Test, public LogListener {
 protected:
  // As after a kill. It leaves the log's keys in `keys_`.
  absl::Status Open(const std::vector<std::string>& directories = {"/a"}) {
    disk_.Kill();
    storage_.reset();
    disk_.Revive();
    keys_.clear();
    storage_ = TRY(OpenStorage(directories));
    LogReader reader = storage_->ReadLog();
    while (true) {
      const std::optional<Group> group = TRY(reader.Next());
      if (!group) return storage_->StartLog(reader, {});
      EXPECT_TRUE(group->ForEachRecord([&](const Record& record) { keys_.emplace_back(record.key); }));
    }
  }
  absl::StatusOr<std::unique_ptr<Storage>> OpenStorage(const std::vector<std::string>& directories) {
    const auto start = [this](const std::string& name) { return scheduler_.Start(name); };
    return Storage::Open({disk_, clock_, start, ++runs_},
                         {.directories = directories, .min_segment_bytes = 64 << 10}, *this);
  }
  // Each is a group that starts a block. A run's first block holds a group with no records.
  void Commit(const std::string& key, size_t value_size = 1) {
    RecordBatch batch;
    const std::string value(value_size, 'v');
    AppendRecord(batch.bytes, {.op = Op::kPutValue, .version = ++version_, .key = key, .value = value},
                 false);
    storage_->log().lane(0).Publish(batch, version_);
    ASSERT_EQ(storage_->log().Flush(), absl::OkStatus());
  }
  void CommitThree() {
    ASSERT_EQ(Open(), absl::OkStatus());
    for (const char* key : {"one", "two", "three"}) Commit(key);
  }
  void Overwrite(uint64_t block, const std::string& bytes) {
    const auto file = disk_.Open(kFirstLog, io::OpenMode::kReadWrite, io::Caching::kBuffered).value();
    ASSERT_EQ(file->Write(Segment::FileOffset(block), bytes), absl::OkStatus());
  }

  void OnLogProgress() override {}
  void OnValuePlaced(const PlacedValue&) override {}
  void OnDiskFailure(const absl::Status&) override {}

  io::sim::Disk disk_{1};
  io::sim::Clock clock_;
  io::sim::Scheduler scheduler_{1};
  uint64_t runs_ = 0;
  Version version_ = 0;
  std::vector<std::string> keys_;
  std::unique_ptr<Storage> storage_;
};

TEST_F(StorageTest, ATornLastGroupIsDroppedAndTheLogGoesOn) {
  CommitThree();
  Overwrite(3, std::string(512, 0));
  ASSERT_EQ(Open(), absl::OkStatus());
  Commit("four");
  ASSERT_EQ(Open(), absl::OkStatus());
  EXPECT_THAT(keys_, ElementsAre("one", "two", "four"));
}

TEST_F(StorageTest, AFlippedBitBeforeALaterGroupStopsTheStartAndSaysWhere) {
  CommitThree();
  disk_.FlipBit(kFirstLog, Segment::FileOffset(2) + 70);
  EXPECT_THAT(Open().ToString(), HasSubstr("log-000000000001 is damaged at byte 12288"));
}

TEST_F(StorageTest, AMisplacedBlockIsDamage) {
  CommitThree();
  Overwrite(2, std::string(disk_.Contents(kFirstLog).substr(Segment::FileOffset(1), kBlockSize)));
  EXPECT_TRUE(absl::IsDataLoss(Open()));
}

TEST_F(StorageTest, AfterACleanStopEvenTheLastGroupCannotPassForTorn) {
  CommitThree();
  ASSERT_EQ(storage_->Close(), absl::OkStatus());
  Overwrite(3, std::string(512, 0));
  EXPECT_TRUE(absl::IsDataLoss(Open()));
}

TEST_F(StorageTest, AGroupThatSpansSegmentsComesBackWholeOrNotAtAll) {
  CommitThree();
  Commit("large", 200'000);
  const std::string second_log = "/a/log-000000000002";
  disk_.FlipBit(second_log, 2 * kBlockSize);
  ASSERT_EQ(Open(), absl::OkStatus());
  EXPECT_THAT(keys_, ElementsAre("one", "two", "three"));
  Commit("again", 200'000);
  ASSERT_EQ(Open(), absl::OkStatus());
  EXPECT_THAT(keys_, ElementsAre("one", "two", "three", "again"));
}

TEST_F(StorageTest, ADamagedHeaderOrManifestStopsTheStart) {
  CommitThree();
  for (const std::string path : {kFirstLog, "/a/manifest"}) {
    disk_.FlipBit(path, 20);
    EXPECT_THAT(Open().ToString(), testing::AllOf(HasSubstr(path), HasSubstr("damaged")));
    disk_.FlipBit(path, 20);
  }
  EXPECT_EQ(Open(), absl::OkStatus());
}

TEST_F(StorageTest, AMissingSegmentOrManifestStopsTheStart) {
  CommitThree();
  Commit("large", 100'000);
  for (const std::string path : {kFirstLog, "/a/log-000000000002", "/a/manifest"}) {
    ASSERT_TRUE(disk_.Rename(path, "/a/aside").ok());
    EXPECT_TRUE(absl::IsDataLoss(Open())) << path;
    ASSERT_TRUE(disk_.Rename("/a/aside", path).ok());
  }
  for (const std::string& path : disk_.Paths("/log-"))
    ASSERT_TRUE(path == kFirstLog || disk_.Remove(path).ok());
  EXPECT_THAT(Open().ToString(), HasSubstr("log-000000000002 is missing"));
}

TEST_F(StorageTest, AMissingDirectoryStopsTheStartAndTheirOrderDoesNotMatter) {
  ASSERT_EQ(Open({"/a", "/b"}), absl::OkStatus());
  Commit("one", 100'000);
  EXPECT_TRUE(absl::IsDataLoss(Open({"/a"})));
  EXPECT_TRUE(absl::IsDataLoss(Open({"/b"})));
  EXPECT_TRUE(absl::IsDataLoss(Open({"/a", "/empty"})));
  ASSERT_EQ(Open({"/b", "/added", "/a"}), absl::OkStatus());
  EXPECT_THAT(keys_, ElementsAre("one"));
}

TEST_F(StorageTest, TwoServersCannotOpenOneDirectory) {
  ASSERT_EQ(Open(), absl::OkStatus());
  EXPECT_THAT(OpenStorage({"/a"}).status().ToString(), HasSubstr("in use"));
}

TEST_F(StorageTest, ABlobReadsTheSameBeforeAndAfterItIsWritten) {
  ASSERT_EQ(Open(), absl::OkStatus());
  io::sim::Random random(1);
  std::vector<std::pair<Address, std::string>> blobs;
  for (const size_t size : {0, 1, 63, 64, 4080, 8190, 8193, 70'001, 600'000}) {
    std::string bytes(size, 'x');
    blobs.emplace_back(storage_->pages().Append(bytes), bytes);
    for (char& byte : bytes) byte = static_cast<char>(random.Next());
    blobs.emplace_back(storage_->pages().Append(bytes), bytes);
  }
  for (const bool written : {false, true}) {
    for (const auto& [address, bytes] : blobs) {
      BlobRead read = storage_->StartRead(address);
      EXPECT_EQ(read.needs_io(), written);
      std::string found(read.ReadAndFinish().value(), 0);
      ASSERT_EQ(read.CopyTo(found.data()), absl::OkStatus());
      EXPECT_TRUE(found == bytes) << bytes.size();
    }
    storage_->pages().EndBatch();
    storage_->WriteBlobsNow();
  }
}

TEST(AddressTest, SmallSizesAreExactAndLargeOnesRoundUpSlightly) {
  const auto check = [](uint64_t size) {
    const Address address(65535, Address::kOffsetLimit - 1, size);
    ASSERT_EQ(address.segment(), 65535);
    ASSERT_EQ(address.offset(), Address::kOffsetLimit - 1);
    ASSERT_GE(address.size(), size);
    ASSERT_LE(address.size(), size < 8192 ? size : size + size / 2048);
  };
  for (uint64_t size = 1; size < 20'000; ++size) check(size);
  for (uint64_t power = 1 << 14; power <= uint64_t{1} << 32; power *= 2) {
    for (const uint64_t size : {power - 1, power, power + 1, power / 2 * 3 + 1}) check(size);
  }
}

}  // namespace
}  // namespace cairn::persistence
