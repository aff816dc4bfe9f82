import { hash } from 'node:crypto';

import type { Pop3ServerOptions } from './options';

export const APOP_TIMESTAMP = '<1896.697170952@pop.example.com>';
const REFUSED = '-ERR [AUTH] Authentication failed.';

/** A reply, or the name that has proved itself. */
type Outcome = string | { name: string };

export function withoutRecent(name: string, options: Pop3ServerOptions) {
	return options.gmail ? name.replace(/^recent:/, '') : name;
}

/** The AUTHORIZATION state: USER/PASS, APOP, and SASL with PLAIN or XOAUTH2. */
export class Authorization {
	/** Set while the next line answers a prompt. */
	awaited?: 'PLAIN' | 'XOAUTH2' | 'acknowledgement';
	private name = '';

	constructor(private readonly options: Pop3ServerOptions) {}

	async run(verb: string, line: string): Promise<Outcome> {
		const argument = line.slice(verb.length + 1);
		const [first, second] = argument.split(' ');
		if (verb === 'SASL') return await this.answer(line);
		if (verb === 'PASS') return this.checkPassword(this.name, argument);
		if (verb === 'USER') {
			this.name = argument;
			return '+OK';
		}
		if (verb === 'APOP' && this.options.apop) {
			const digest = hash('md5', APOP_TIMESTAMP + this.options.users?.[first]);
			return second === digest ? { name: first } : REFUSED;
		}
		if (
			verb === 'AUTH' &&
			(first === 'PLAIN' || (first === 'XOAUTH2' && this.options.checkToken))
		) {
			this.awaited = first;
			// Microsoft's prompt lacks the space that RFC 5034 asks for.
			return second ? await this.answer(second) : this.options.gmail ? '+ ' : '+';
		}
		return '-ERR unknown command';
	}

	private async answer(base64: string): Promise<Outcome> {
		const { awaited, options } = this;
		this.awaited = undefined;
		const text = Buffer.from(base64, 'base64').toString();
		if (awaited === 'acknowledgement') return REFUSED;
		if (awaited === 'PLAIN') {
			const [, name, password] = text.split('\0');
			return this.checkPassword(name, password);
		}
		const [name, token] = text
			.split('\x01')
			.map((part) => part.replace(/^(user=|auth=Bearer )/, ''));
		if (await options.checkToken?.(withoutRecent(name, options), token)) return { name };
		if (!options.gmail) return REFUSED;
		this.awaited = 'acknowledgement';
		return `+ ${btoa('{"status":"400","schemes":"Bearer","scope":"https://mail.google.com/"}')}`;
	}

	private checkPassword(name = '', password = ''): Outcome {
		const user = withoutRecent(name, this.options);
		const answer =
			this.options.checkPassword?.(user, password) ?? this.options.users?.[user] === password;
		if (typeof answer === 'string') return `-ERR ${answer}`;
		return answer ? { name } : REFUSED;
	}
}
