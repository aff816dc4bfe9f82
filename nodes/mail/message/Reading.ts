import { CharsetReader } from './charset/CharsetReader';
import { checkLimit } from './limits';
import type { CharsetOptions } from './message';

const MAX_WARNINGS = 20;

/** What is shared while one mail is read: its charsets, its warnings and its use of the limits. */
export class Reading {
	readonly charsets: CharsetReader;
	readonly warnings = new Set<string>();
	private readonly spent = {
		parts: 0,
		textBytes: 0,
		textLines: 0,
		totalHeaderBytes: 0,
		unpackedBytes: 0,
	};

	constructor(options: CharsetOptions) {
		this.charsets = new CharsetReader(options, (warning) => this.warn(warning));
	}

	warn(warning: string): void {
		if (this.warnings.size < MAX_WARNINGS) this.warnings.add(warning);
	}

	spend(limit: keyof Reading['spent'], amount: number): void {
		this.spent[limit] += amount;
		checkLimit(limit, this.spent[limit]);
	}
}
