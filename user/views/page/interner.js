/**
 * Gives each distinct list of integers a small ID. All lists share one array, at whose end the
 * next list is built: `push` its items, then `finish` it.
 */
export class ListInterner {
    constructor() {
        this.items = new Int32Array(1024);
        this.used = 0;
        /** List `id` runs from starts[id] up to starts[id + 1]. */
        this.starts = [0];
        /** @type {Map<number, number>} */
        this.idsByHash = new Map();
    }

    get count() {
        return this.starts.length - 1;
    }

    /** @param {number} id */
    get(id) {
        return this.items.subarray(this.starts[id], this.starts[id + 1]);
    }

    /** @param {number} item */
    push(item) {
        if (this.used === this.items.length) {
            const grown = new Int32Array(2 * this.used);
            grown.set(this.items);
            this.items = grown;
        }
        this.items[this.used++] = item;
    }

    /** Reverses the list that is being built. */
    reverse() {
        this.items.subarray(this.starts[this.count], this.used).reverse();
    }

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
        this.starts.push(used);
        return this.count - 1;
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
