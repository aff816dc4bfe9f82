import { createPrivateKey } from 'node:crypto';
import { Readable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import DKIM from 'nodemailer/lib/dkim';

import type { SmtpAccount } from '../net/account';

type Signer = (chunks: Buffer[]) => Promise<Buffer[]>;

/** nodemailer's choice of headers includes the two that one-click unsubscribe needs signed. */
export function dkimSigner(dkim: SmtpAccount['dkim']): Signer {
	if (!dkim) return async (chunks) => chunks;
	const signer = new DKIM({
		domainName: dkim.domain,
		keySelector: dkim.selector,
		privateKey: createPrivateKey(dkim.privateKey),
	});
	return async (chunks) => (await signer.sign(Readable.from(paced(chunks))).toArray()) as Buffer[];
}

/** Lets the event loop run while a large email is hashed. */
async function* paced(chunks: Buffer[]): AsyncGenerator<Buffer> {
	for (const chunk of chunks) {
		if (chunk.length > 64 * 1024) await setImmediate();
		yield chunk;
	}
}
