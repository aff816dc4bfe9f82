import { MailError } from '../errors';

/** Gmail says this at sign-in, in a refusal or as it hangs up, for about a day. */
export function bandwidthBlock(response: string): MailError | undefined {
	if (!/exceeded (command or )?bandwidth limits/i.test(response)) return undefined;
	const message = `The provider has blocked this account for downloading too much: ${response}`;
	return new MailError('BANDWIDTH_EXCEEDED', message, {
		advice:
			'The password is not at fault. The block ends by itself, on Gmail within a day. Then download less: narrow the filters, or set a limit.',
		response,
	});
}
