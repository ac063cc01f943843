/** Reads protocol buffers. The bytes come from bpfprof's own writer. */

const WIRE_BYTES = 2;
export const RECORD_SIZE = 7;
const TWO_TO_THE_32 = 2 ** 32;

/** @param {number} value below 2^31 */
export function sizeOfNumber(value) {
    return Math.ceil((32 - Math.clz32(value | 1)) / 7);
}

export class Message {
    /**
     * @param {Uint8Array} bytes
     * @param {number} at
     * @param {number} end
     */
    constructor(bytes, at = 0, end = bytes.length) {
        this.bytes = bytes;
        this.at = at;
        this.end = end;
        this.wireType = 0;
    }

    /** The number of the next field, or 0 at the end. */
    nextField() {
        if (this.at >= this.end) return 0;
        const tag = this.number();
        this.wireType = tag & 7;
        return tag >> 3;
    }

    /** A signed 64-bit integer, rounded if it is past 2^53. */
    number() {
        const first = this.bytes[this.at];
        if (first >= 0x80) return this.longNumber();
        this.at++;
        return first;
    }

    longNumber() {
        let low = 0;
        let high = 0;
        for (let shift = 0; ; shift += 7) {
            const byte = this.bytes[this.at++];
            const bits = byte & 0x7f;
            if (shift < 32) low |= bits << shift;
            if (shift === 28) high = bits >> 4;
            if (shift > 32) high |= bits << (shift - 32);
            if (!(byte & 0x80)) return shift < 28 ? low : high * TWO_TO_THE_32 + (low >>> 0);
        }
    }

    /** Where the numbers of a repeated field end, whether it is packed or not. */
    numbersEnd() {
        const length = this.wireType === WIRE_BYTES ? this.number() : 1;
        return this.at + length;
    }

    /**
     * Reads all that is left as numbers below 2^31. Most of a profile is such, so this is quick.
     * @param {number[]} list overwritten from its start
     * @returns {number} how many there were
     */
    smallNumbers(list) {
        const { bytes, end } = this;
        let { at } = this;
        let count = 0;
        while (at < end) {
            let byte = bytes[at++];
            let value = byte & 0x7f;
            for (let shift = 7; byte & 0x80; shift += 7) {
                byte = bytes[at++];
                value |= (byte & 0x7f) << shift;
            }
            list[count++] = value;
        }
        this.at = at;
        return count;
    }

    /** @param {number[]} list */
    appendNumbers(list) {
        for (const end = this.numbersEnd(); this.at < end;) list.push(this.number());
    }

    message() {
        const length = this.number();
        this.at += length;
        return new Message(this.bytes, this.at - length, this.at);
    }

    skip() {
        const value = this.number();
        if (this.wireType === WIRE_BYTES) this.at += value;
    }

    /**
     * Reads a field that is a message of plain numbers.
     * @param {Float64Array} fields gets its first ones, by field number
     */
    record(fields = new Float64Array(RECORD_SIZE)) {
        for (let field = 0; field < RECORD_SIZE; field++) fields[field] = 0;
        for (const end = this.number() + this.at; this.at < end;) {
            const field = this.nextField();
            if (this.wireType === WIRE_BYTES) this.skip();
            else fields[field] = this.number();
        }
        return fields;
    }
}
