import { accessTokenSource } from '../../../../nodes/shared/account/accessToken';

const token = (name: string, secondsLeft = 3600) => ({
	access_token: name,
	refresh_token: 'the-refresh-token',
	expires_in: 3600,
	n8n_expires_at: String(Date.now() + secondsLeft * 1000),
});

/** n8n's side: a stored credential, and a renewal that replaces its token. */
function sourceWith(oauthTokenData: object, fields: object = {}) {
	const data = {
		provider: 'google',
		grantType: 'authorizationCode',
		accessTokenUrl: 'https://tokens.example.test/token',
		clientSecret: 'the-client-secret',
		oauthTokenData,
		...fields,
	};
	const renew = jest.fn(async (): Promise<object> => (data.oauthTokenData = token('new')));
	const host = {
		getCredentials: async () => ({ ...data }),
		helpers: { refreshOAuth2Token: renew },
	};
	return { data, renew, getToken: accessTokenSource(host as any) };
}

test.each([
	['has time left', token('old', 400), 'old'],
	['has no known end', { access_token: 'old' }, 'old'],
	['is short-lived but new', { ...token('old', 50), expires_in: 60 }, 'old'],
	['nears its end', token('old', 200), 'new'],
	['has ended', token('old', -1), 'new'],
])('a token that %s', async (_, stored, expected) => {
	expect(await sourceWith(stored).getToken()).toBe(expected);
});

test('connections that were refused the same token share one renewal, late ones too', async () => {
	const { getToken, renew } = sourceWith(token('old'));
	expect(await Promise.all([getToken('old'), getToken('old')])).toEqual(['new', 'new']);
	expect(await getToken('old')).toBe('new');
	expect(renew).toHaveBeenCalledTimes(1);
});

test('a token that another execution stored is used', async () => {
	const { getToken, data } = sourceWith(token('old'));
	await getToken();
	data.oauthTokenData = token('theirs');
	expect(await getToken()).toBe('theirs');
});

test('a token that is still good outlasts a failed early renewal', async () => {
	const { getToken, renew } = sourceWith(token('old', 100));
	renew.mockRejectedValue(new Error('down'));
	expect(await getToken()).toBe('old');
	await expect(getToken('old')).rejects.toMatchObject({ code: 'TOKEN_SERVER_UNAVAILABLE' });
});

test.each([
	[{}, {}, 'is not connected'],
	[{ access_token: 'old' }, {}, 'has no refresh token'],
	[token('old'), { accessTokenUrl: 'http://tokens.example.test/' }, 'https://'],
	[token('old'), { accessTokenUrl: 'http://localhost.example.test/' }, 'https://'],
	[token('old'), { accessTokenUrl: '' }, 'https://'],
])('nothing is asked for with %j and %j', async (stored, fields, message) => {
	const { getToken, renew } = sourceWith(stored, fields);
	await expect(getToken('old')).rejects.toThrow(message);
	expect(renew).not.toHaveBeenCalled();
});

test('a silent token server is given up on', async () => {
	jest.useFakeTimers();
	try {
		const { getToken, renew } = sourceWith(token('old', -1));
		renew.mockReturnValue(new Promise(() => {}));
		const outcome = getToken().catch((error) => error.code);
		await jest.advanceTimersByTimeAsync(30_000);
		expect(await outcome).toBe('TOKEN_SERVER_UNAVAILABLE');
	} finally {
		jest.useRealTimers();
	}
});

describe('a failed renewal', () => {
	function failWith(failure: object) {
		const { getToken, renew } = sourceWith(token('old', -1));
		renew.mockRejectedValue(failure);
		return getToken().catch((error) => error);
	}
	const answer = (error: string, error_description?: string) => ({
		body: { error, error_description },
	});

	test.each([
		[{ failure: { cause: 'credential-invalid' } }, 'OAUTH_GRANT_EXPIRED', 'Testing'],
		[answer('invalid_grant'), 'OAUTH_GRANT_EXPIRED', 'connect the account again'],
		[answer('invalid_client', 'AADSTS7000222: expired'), 'OAUTH_CLIENT_REFUSED', 'has expired'],
		[answer('invalid_client', 'AADSTS7000215: invalid'), 'OAUTH_CLIENT_REFUSED', 'not its ID'],
		[answer('invalid_scope'), 'OAUTH_CLIENT_REFUSED', 'Scope'],
		[{ status: 404, body: '<html>' }, 'OAUTH_CLIENT_REFUSED', 'Access Token URL'],
		[answer('temporarily_unavailable'), 'TOKEN_SERVER_UNAVAILABLE', 'later'],
		[answer('rate_limit_exceeded'), 'TOKEN_SERVER_UNAVAILABLE', 'later'],
		[{ status: 429, body: '' }, 'TOKEN_SERVER_UNAVAILABLE', 'later'],
		[{ status: 502 }, 'TOKEN_SERVER_UNAVAILABLE', 'later'],
		[{ code: 'ECONNRESET' }, 'TOKEN_SERVER_UNAVAILABLE', 'later'],
	])('%j is %s', async (failure, code, advice) => {
		expect(await failWith(failure)).toMatchObject({
			code,
			advice: expect.stringContaining(advice),
		});
	});

	test('does not repeat the secrets that the server quotes', async () => {
		const error = await failWith(answer('invalid_request', 'the-client-secret, the-refresh-token'));
		expect(error.response).toBe('invalid_request: ***, ***');
		expect(error.message).not.toMatch(/the-client-secret|the-refresh-token/);
	});
});
