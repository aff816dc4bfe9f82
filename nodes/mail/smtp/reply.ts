export interface SmtpReply {
	code: number;
	/** Each line without its code. */
	lines: string[];
	/** The code and all lines, as one line. */
	text: string;
}

export function smtpReply(code: number, lines: string[]): SmtpReply {
	return { code, lines, text: `${code} ${lines.join(' ')}`.trim() };
}

export function isPositive({ code }: SmtpReply): boolean {
	return code >= 200 && code < 300;
}

export function isTemporary({ code }: SmtpReply): boolean {
	return code >= 400 && code < 500;
}
