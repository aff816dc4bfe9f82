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

/** The texts that a part shows, in order, to a reader who prefers one media type. */
export type View = (preferred: 'text/plain' | 'text/html') => TextPart[];

export const EMPTY_VIEW: View = () => [];

export function inSequence(views: View[]): View {
	return (preferred) => views.flatMap((view) => view(preferred));
}

/** An empty alternative never beats a filled one, whatever its type. */
export function oneOf(views: View[]): View {
	return (preferred) => {
		const offers = views.map((view) => view(preferred)).filter((texts) => texts.length > 0);
		const isPreferred = (text: TextPart): boolean =>
			text.contentType === preferred && text.isFilled;
		return (
			offers.find((texts) => texts.some(isPreferred)) ??
			offers.findLast((texts) => texts.some((text) => text.isFilled)) ??
			offers[0] ??
			[]
		);
	};
}
