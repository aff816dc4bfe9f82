/** A text that is decoded when first asked for: most items need only one of a mail's alternatives. */
export class TextPart {
	private decoded?: string;

	constructor(
		readonly contentType: string,
		private readonly decode: () => string,
	) {}

	get content(): string {
		return (this.decoded ??= this.decode());
	}

	get isFilled(): boolean {
		return /\S/.test(this.content);
	}
}
