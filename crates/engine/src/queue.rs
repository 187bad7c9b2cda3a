//! The calendar queue.
//!
//! Events up to a *horizon* wait in a short sorted list. Later ones lie unsorted in a calendar
//! of eight levels, one for each byte of the time: an event's level is the highest byte in which
//! its time differs from the horizon. When the list runs out, the earliest bucket is sorted into
//! it or, if crowded, spread over the finer levels. With few events the horizon is infinite and
//! the calendar unused, so ten events in ten minutes cost as little as a million a second.
//!
//! The calendar counts *ticks*: the longest power of two that still tells the clock's instants apart.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use crate::radix::RadixSort;
use crate::{Span, Stamp, Time, prefetch, set_bits};

const LEVELS: usize = 8;
const BUCKETS: usize = 256;
const WORDS_PER_LEVEL: usize = BUCKETS / 64;
/// Inserting into a longer list costs more than the calendar does.
const SHORT_LIST: usize = 32;
/// A fuller bucket is spread instead of sorted.
const CROWDED: usize = 128;
/// Up to this many events of one instant are sorted faster by comparing them.
const FEW_FOR_RADIX: usize = 40;
/// A bucket that spans several ticks grows by chunks of this size, which any other can reuse.
const CHUNK: usize = 1024;
/// The room that an emptied bucket may keep, however little it held.
const SPARE_ENTRIES: usize = 256;

pub(crate) struct Entry<T> {
    pub(crate) stamp: Stamp,
    pub(crate) event: T,
}

pub(crate) struct Queue<T> {
    /// Events up to the horizon, latest first.
    near: Vec<Entry<T>>,
    /// Events up to the horizon that came when `near` was too long to insert into.
    overflow: BinaryHeap<Entry<T>>,
    /// How many bits of a time are below a tick.
    shift: u32,
    /// How many bits the greatest id of a node has.
    node_bits: u32,
    horizon: u64,
    /// The horizon can move back this far and leave every event of the calendar in its bucket.
    floor: u64,
    buckets: Vec<Vec<Entry<T>>>,
    /// By bucket: the chunks that it filled before its present one.
    chunks: Vec<Vec<Vec<Entry<T>>>>,
    spare_chunks: Vec<Vec<Entry<T>>>,
    /// A bit for each bucket, and a bit for each word of those.
    occupied: [u64; LEVELS * WORDS_PER_LEVEL],
    occupied_words: u32,
    /// Emptied buckets by level. Reusing the latest keeps the working set in the cache.
    spare: [Vec<Vec<Entry<T>>>; LEVELS],
    len: usize,
    /// Whether `near` was refilled since `take_news`.
    has_news: bool,
    /// Scratch space for sorting.
    order: Vec<u64>,
    radix: RadixSort,
}

impl<T: Default> Queue<T> {
    pub(crate) fn new(nodes: usize) -> Self {
        Self {
            near: Vec::new(),
            overflow: BinaryHeap::new(),
            shift: 0,
            node_bits: nodes.next_power_of_two().ilog2(),
            horizon: u64::MAX,
            floor: 0,
            buckets: Vec::new(),
            chunks: Vec::new(),
            spare_chunks: Vec::new(),
            occupied: [0; _],
            occupied_words: 0,
            spare: Default::default(),
            len: 0,
            has_news: false,
            order: Vec::new(),
            radix: RadixSort::default(),
        }
    }

    /// It has no effect once the calendar is in use.
    pub(crate) fn set_grain(&mut self, grain: Span) {
        if self.buckets.is_empty() {
            self.shift = grain.nanos().max(1).ilog2();
        }
    }

    #[inline(always)]
    fn tick(&self, time: Time) -> u64 {
        time.nanos() >> self.shift
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, stamp: Stamp, event: T) {
        self.len += 1;
        let entry = Entry { stamp, event };
        if self.tick(stamp.time) > self.horizon {
            self.file(entry);
        } else if self.near.len() < SHORT_LIST {
            self.insert_near(entry);
        } else {
            self.push_past_long_list(entry);
        }
    }

    #[inline(always)]
    fn insert_near(&mut self, entry: Entry<T>) {
        let (rank, mut place) = (entry.stamp.rank(), self.near.len());
        // Small entries make way during the search, which spares a call that copies memory.
        let makes_way = size_of::<Entry<T>>() <= 32;
        if makes_way {
            self.near.push(Entry { stamp: entry.stamp, event: T::default() });
        }
        while place > 0 && self.near[place - 1].stamp.rank() < rank {
            if makes_way {
                let Entry { stamp, event } = &mut self.near[place - 1];
                self.near[place] = Entry { stamp: *stamp, event: std::mem::take(event) };
            }
            place -= 1;
        }
        if makes_way {
            self.near[place] = entry;
        } else {
            self.near.insert(place, entry);
        }
    }

    /// Removes the earliest event, if it comes before `limit`.
    #[inline(always)]
    pub(crate) fn pop_before(&mut self, limit: Time) -> Option<Entry<T>> {
        if self.overflow.is_empty()
            && let Some(entry) = self.near.pop_if(|entry| entry.stamp.time < limit)
        {
            self.len -= 1;
            return Some(entry);
        }
        let first = self.first_before(limit)?;
        self.len -= 1;
        if self.overflow.peek().is_some_and(|entry| entry.stamp == first) {
            self.overflow.pop()
        } else {
            self.near.pop()
        }
    }

    #[inline(always)]
    pub(crate) fn first_before(&mut self, limit: Time) -> Option<Stamp> {
        self.first_by(limit).filter(|first| first.time < limit)
    }

    /// No event is earlier. It turns no calendar, so it may be the start of a bucket.
    pub(crate) fn soonest(&self) -> Time {
        let listed =
            self.near.last().into_iter().chain(self.overflow.peek()).map(|entry| entry.stamp.time);
        let filed =
            || self.first_bucket().map(|(_, start, _)| Time::from_nanos(start << self.shift));
        listed.min().or_else(filed).unwrap_or(Time::NEVER)
    }

    /// Its index, its start, and its width less one.
    #[inline(always)]
    fn first_bucket(&self) -> Option<(usize, u64, u64)> {
        let word =
            (self.occupied_words != 0).then(|| self.occupied_words.trailing_zeros() as usize)?;
        let index = word * 64 + self.occupied[word].trailing_zeros() as usize;
        let width = (1u64 << (8 * (index / BUCKETS))) - 1;
        Some((index, self.tick(self.buckets[index][0].stamp.time) & !width, width))
    }

    /// The next events, latest first.
    #[inline(always)]
    pub(crate) fn upcoming(&self) -> &[Entry<T>] {
        &self.near
    }

    /// Whether events have left the calendar since the last call.
    #[inline(always)]
    pub(crate) fn take_news(&mut self) -> bool {
        self.has_news && std::mem::take(&mut self.has_news)
    }

    /// Whether any event precedes `stamp`.
    #[inline(always)]
    pub(crate) fn has_before(&mut self, stamp: Stamp) -> bool {
        self.first_by(stamp.time).is_some_and(|first| first.rank() < stamp.rank())
    }

    /// All events, in no order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Entry<T>> {
        let filed = set_bits(self.occupied_words.into())
            .flat_map(|word| set_bits(self.occupied[word]).map(move |bit| word * 64 + bit))
            .flat_map(|index| self.chunks[index].iter().flatten().chain(&self.buckets[index]));
        self.near.iter().chain(&self.overflow).chain(filed)
    }

    /// All events, in no order.
    pub(crate) fn into_entries(self) -> Vec<Entry<T>> {
        let filed = self.chunks.into_iter().flatten().chain(self.buckets).flatten();
        filed.chain(self.overflow).chain(self.near).collect()
    }

    pub(crate) fn retain(&mut self, mut keep: impl FnMut(&Entry<T>) -> bool) {
        self.near.retain(&mut keep);
        self.overflow.retain(&mut keep);
        self.len = self.near.len() + self.overflow.len();
        for word in set_bits(self.occupied_words.into()) {
            for index in set_bits(self.occupied[word]).map(|bit| word * 64 + bit) {
                self.buckets[index].splice(..0, self.chunks[index].drain(..).flatten());
                self.buckets[index].retain(&mut keep);
                self.len += self.buckets[index].len();
                if self.buckets[index].is_empty() {
                    self.mark_empty(index);
                }
            }
        }
    }

    /// The earliest stamp. It may be missed if it is later than `limit`: the calendar does not
    /// turn past the limit, because events may yet be added there.
    #[inline(always)]
    fn first_by(&mut self, limit: Time) -> Option<Stamp> {
        if let Some(late) = self.overflow.peek() {
            return Some(self.near.last().map_or(late.stamp, |near| near.stamp.min(late.stamp)));
        }
        if self.near.is_empty() {
            self.refill(self.tick(limit));
        }
        self.near.last().map(|entry| entry.stamp)
    }

    #[inline(always)]
    fn file(&mut self, entry: Entry<T>) {
        let time = self.tick(entry.stamp.time);
        let level = ((time ^ self.horizon) | 1).ilog2() as usize / 8;
        let index = level * BUCKETS + (time >> (8 * level)) as usize % BUCKETS;
        let bucket = &mut self.buckets[index];
        if bucket.len() == bucket.capacity() {
            return self.file_in_full_bucket(index, entry);
        }
        // Too many buckets fill at once for the processor to foresee it.
        prefetch(bucket.as_ptr().wrapping_add(bucket.len() + 4));
        bucket.push(entry);
    }

    /// An empty bucket has no capacity, so this runs each time that one gets its first event.
    #[inline(never)]
    fn file_in_full_bucket(&mut self, index: usize, entry: Entry<T>) {
        if self.buckets[index].is_empty() {
            self.buckets[index] = self.spare[index / BUCKETS].pop().unwrap_or_default();
            self.occupied[index / 64] |= 1 << (index % 64);
            self.occupied_words |= 1 << (index / 64);
        } else if index >= BUCKETS && self.buckets[index].len() >= CHUNK {
            let chunk = self.spare_chunks.pop().unwrap_or_else(|| Vec::with_capacity(CHUNK));
            self.chunks[index].push(std::mem::replace(&mut self.buckets[index], chunk));
        }
        self.buckets[index].push(entry);
    }

    fn mark_empty(&mut self, index: usize) -> Vec<Entry<T>> {
        self.occupied[index / 64] &= !(1 << (index % 64));
        if self.occupied[index / 64] == 0 {
            self.occupied_words &= !(1 << (index / 64));
        }
        std::mem::take(&mut self.buckets[index])
    }

    #[inline(never)]
    fn push_past_long_list(&mut self, entry: Entry<T>) {
        if self.floor < self.horizon {
            self.narrow();
        }
        if self.tick(entry.stamp.time) > self.horizon {
            self.file(entry);
        } else {
            self.overflow.push(entry);
        }
    }

    /// Moves the horizon back as far as it can go, and files what then lies beyond it.
    fn narrow(&mut self) {
        self.buckets.resize_with(LEVELS * BUCKETS, Vec::new);
        self.chunks.resize_with(LEVELS * BUCKETS, Vec::new);
        self.horizon = self.floor;
        let mut near = std::mem::take(&mut self.near);
        let beyond = near.partition_point(|entry| self.tick(entry.stamp.time) > self.horizon);
        near.drain(..beyond).for_each(|entry| self.file(entry));
        self.near = near;
    }

    #[inline(never)]
    fn refill(&mut self, limit: u64) {
        while self.near.is_empty() {
            let Some((index, start, width)) = self.first_bucket() else {
                self.horizon = u64::MAX;
                return;
            };
            let level = index / BUCKETS;
            if start > limit {
                return;
            }
            let mut bucket = self.mark_empty(index);
            let len = bucket.len();
            let chunks = std::mem::take(&mut self.chunks[index]);
            if chunks.is_empty() && (len <= CROWDED || level == 0) {
                (self.floor, self.horizon) = (start, start | width);
                self.sort_into_near(&mut bucket, start, level);
            } else {
                // A few events may all lie late in their bucket, but so many hardly do.
                let ticks = bucket.iter().map(|entry| self.tick(entry.stamp.time));
                self.horizon = if chunks.is_empty() { ticks.fold(limit, u64::min) } else { start };
                self.floor = self.horizon;
                for mut chunk in chunks {
                    self.spread(&mut chunk);
                    self.spare_chunks.push(chunk);
                }
                self.spread(&mut bucket);
                self.near.sort_unstable_by_key(|entry| Reverse(entry.stamp.rank()));
            }
            // Kept as they are, all buckets would grow to hold the largest burst.
            if bucket.capacity() > SPARE_ENTRIES.max(8 * len) {
                bucket.shrink_to(2 * len);
            }
            self.spare[level].push(bucket);
        }
        self.has_news = true;
    }

    /// Sorting words that hold the start of the stamp and an index is twice as fast as sorting
    /// entries. Where those tie, the order of filing is nearly always right.
    fn sort_into_near(&mut self, bucket: &mut Vec<Entry<T>>, start: u64, level: usize) {
        if level == 0 && bucket.len() > FEW_FOR_RADIX {
            self.radix.sort(bucket.iter().map(|entry| entry.stamp.key), self.node_bits);
            return take_in_order(bucket, self.radix.places(), &mut self.near);
        } else if level > 4 || !(8..=CROWDED).contains(&bucket.len()) {
            std::mem::swap(&mut self.near, bucket);
            return self.near.sort_unstable_by_key(|entry| Reverse(entry.stamp.rank()));
        }
        let word = |(index, entry): (usize, &Entry<T>)| {
            !(((entry.stamp.time.nanos() >> self.shift) - start) << 32
                | entry.stamp.key.owner() << 8
                | index as u64)
        };
        self.order.clear();
        self.order.extend(bucket.iter().enumerate().map(word));
        self.order.sort_unstable();
        let places = self.order.iter().map(|&word| usize::from(!word as u8));
        take_in_order(bucket, places, &mut self.near);
    }

    fn spread(&mut self, bucket: &mut Vec<Entry<T>>) {
        for entry in bucket.drain(..) {
            if self.tick(entry.stamp.time) == self.horizon {
                self.near.push(entry);
            } else {
                self.file(entry);
            }
        }
    }
}

/// Empties a bucket into the list. Its `places` are nearly in order, latest first.
fn take_in_order<T: Default>(
    bucket: &mut Vec<Entry<T>>,
    places: impl Iterator<Item = usize>,
    near: &mut Vec<Entry<T>>,
) {
    let (mut previous, mut is_sorted) = (u128::MAX, true);
    let entries = &mut bucket[..];
    near.extend(places.map(|place| {
        let Entry { stamp, event } = &mut entries[place];
        is_sorted &= std::mem::replace(&mut previous, stamp.rank()) >= stamp.rank();
        Entry { stamp: *stamp, event: std::mem::take(event) }
    }));
    bucket.clear();
    if !is_sorted {
        sort_nearly_sorted(near);
    }
}

/// By insertion, unless that turns out to be slow.
#[inline(never)]
fn sort_nearly_sorted<T>(near: &mut [Entry<T>]) {
    let mut swaps_left = 4 * near.len();
    for mut place in 1..near.len() {
        while place > 0 && near[place - 1].stamp < near[place].stamp {
            if swaps_left == 0 {
                return near.sort_unstable_by_key(|entry| Reverse(entry.stamp.rank()));
            }
            near.swap(place - 1, place);
            (place, swaps_left) = (place - 1, swaps_left - 1);
        }
    }
}

/// Earliest is greatest, to suit `BinaryHeap`.
impl<T> Ord for Entry<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.stamp.cmp(&self.stamp)
    }
}

impl<T> PartialOrd for Entry<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Entry<T> {
    fn eq(&self, other: &Self) -> bool {
        self.stamp == other.stamp
    }
}

impl<T> Eq for Entry<T> {}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::stamp::Kind;
    use crate::{Key, NodeId, Seed, Span};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        /// Bursts, ties, removals and limits, with delays from none to beyond the clock.
        #[test]
        fn it_agrees_with_a_binary_heap(seed: u64, widest in 0u64..65, burst in prop_oneof![9 => 1u64..600, 1 => 3000u64..4000], grain in 0u32..8) {
            let mut rng = Seed::new(seed, 0).stream("queue", 0);
            let (mut queue, mut heap) = (Queue::new(300), BinaryHeap::new());
            let grain = Span::from_nanos(10u64.pow(grain));
            queue.set_grain(grain);
            let (mut now, mut counter) = (Time::ZERO, 0);
            for _ in 0..60 {
                let reach = u64::MAX.checked_shr(64 - rng.below(widest + 1) as u32).unwrap_or(0);
                for _ in 0..rng.below(burst + 1) {
                    counter += 1;
                    let key = Key::new([Kind::Message, Kind::Timer][rng.below(2) as usize], NodeId(99 * rng.below(4) as u32), counter ^ 5);
                    let stamp = Stamp { time: (now + Span::from_nanos(rng.below(reach))).round_up(grain), key };
                    queue.push(stamp, counter);
                    heap.push(Reverse((stamp, counter)));
                }
                if rng.chance(0.1) {
                    queue.retain(|entry| entry.event % 3 != 0);
                    heap.retain(|Reverse((_, event))| event % 3 != 0);
                }
                let limit = now + Span::from_nanos(rng.below(reach) + 1);
                for _ in 0..rng.below(2 * burst + 1) {
                    let probe = Stamp { time: limit, key: Key::default() };
                    let due = heap.peek().is_some_and(|Reverse((stamp, _))| stamp.time < limit);
                    prop_assert_eq!(queue.has_before(probe), due);
                    let popped = queue.pop_before(limit).map(|entry| (entry.stamp, entry.event));
                    prop_assert_eq!(popped, due.then(|| heap.pop().unwrap().0));
                    now = popped.map_or(limit, |(stamp, _)| stamp.time);
                }
                prop_assert_eq!((queue.len(), queue.iter().count()), (heap.len(), heap.len()));
            }
        }
    }
}
