/**
 * Lists of integers, each with a small ID. All share one array, at whose end the next list is
 * built: `push` its items, then `finish` it.
 */
export class Lists {
    constructor() {
        this.items = new Int32Array(1024);
        this.used = 0;
        /** List `id` runs from starts[id] up to starts[id + 1]. */
        this.starts = [0];
    }

    get count() {
        return this.starts.length - 1;
    }

    /** @param {number} id */
    get(id) {
        return this.items.subarray(this.starts[id], this.starts[id + 1]);
    }

    /** @param {number} count how many more items must fit */
    reserve(count) {
        if (this.used + count <= this.items.length) return;
        const grown = new Int32Array(Math.max(2 * this.items.length, this.used + count));
        grown.set(this.items);
        this.items = grown;
    }

    /** @param {number} item */
    push(item) {
        this.reserve(1);
        this.items[this.used++] = item;
    }

    /**
     * Pushes items that are there already.
     * @param {number} start
     * @param {number} end
     */
    copy(start, end) {
        this.reserve(end - start);
        this.items.copyWithin(this.used, start, end);
        this.used += end - start;
    }

    finish() {
        return this.starts.push(this.used) - 2;
    }
}

/** Equal lists get one ID. */
export class ListInterner extends Lists {
    /** @type {Map<number, number>} */
    idsByHash = new Map();

    finish() {
        const { items, used } = this;
        const start = this.starts[this.count];
        let hash = used - start;
        for (let at = start; at < used; at++) {
            hash = Math.imul(hash ^ items[at], 0x9e3779b1);
            hash ^= hash >>> 15;
        }
        // Engines keep 30-bit integers unboxed. A collision moves on to the next hash.
        for (hash >>>= 2; ; hash++) {
            const id = this.idsByHash.get(hash);
            if (id === undefined) break;
            if (this.isBeingBuilt(id)) {
                this.used = start;
                return id;
            }
        }
        this.idsByHash.set(hash, this.count);
        return super.finish();
    }

    /** @param {number} id */
    isBeingBuilt(id) {
        const { items, starts, used } = this;
        const distance = starts[this.count] - starts[id];
        if (starts[id + 1] + distance !== used) return false;
        for (let at = starts[id]; at < starts[id + 1]; at++) {
            if (items[at] !== items[at + distance]) return false;
        }
        return true;
    }
}
