/** Gives each distinct list of integers a small ID. All lists share one array. */
export class ListInterner {
    constructor() {
        this.items = new Int32Array(1024);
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

    /** @param {number[]} list */
    add(list) {
        let hash = list.length;
        for (let index = 0; index < list.length; index++) {
            hash = Math.imul(hash ^ list[index], 0x9e3779b1);
            hash ^= hash >>> 15;
        }
        // Engines keep 30-bit integers unboxed. A collision moves on to the next hash.
        for (hash >>>= 2; ; hash++) {
            const id = this.idsByHash.get(hash);
            if (id === undefined) break;
            if (this.equals(id, list)) return id;
        }
        this.idsByHash.set(hash, this.count);
        this.append(list);
        return this.count - 1;
    }

    /**
     * @param {number} id
     * @param {number[]} list
     */
    equals(id, list) {
        const start = this.starts[id];
        if (this.starts[id + 1] - start !== list.length) return false;
        for (let index = 0; index < list.length; index++) {
            if (this.items[start + index] !== list[index]) return false;
        }
        return true;
    }

    /** @param {number[]} list */
    append(list) {
        const start = this.starts[this.count];
        if (start + list.length > this.items.length) {
            const grown = new Int32Array(2 * (start + list.length));
            grown.set(this.items);
            this.items = grown;
        }
        this.items.set(list, start);
        this.starts.push(start + list.length);
    }
}
