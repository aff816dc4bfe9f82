/** Runs work one piece at a time for each key, in the order asked. A failure holds up nothing. */
export class Turns {
	private readonly last = new Map<string, Promise<unknown>>();

	async take<T>(work: () => Promise<T>, key = ''): Promise<T> {
		const turn = (this.last.get(key) ?? Promise.resolve()).then(work, work);
		this.last.set(key, turn);
		try {
			return await turn;
		} finally {
			if (this.last.get(key) === turn) this.last.delete(key);
		}
	}
}
